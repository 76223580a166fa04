/** What the server knows of the names at a place in a draft. */

import { call } from "../api/client";
import type { Scope } from "./scope";

export interface Name {
  name: string;
  kind: "step" | "variable" | "field" | "function";
  /** A field's type, a step's node, or a function's signature. */
  detail: string;
}

export interface Preview {
  /** `unknown` if it needs what the run does not have. */
  kind: "value" | "error" | "unknown";
  text: string;
  type: string | null;
  run_id: string | null;
}

function place({ draft, path, runId }: Scope, names: string[]) {
  return { file: draft.file, document: draft.document, path, run: runId ?? null, names };
}

/** The members of the expression `of`; if that is empty, all that may start an expression. */
export async function askNames(scope: Scope, names: string[], of: string, signal: AbortSignal): Promise<Name[]> {
  return (await call<{ names: Name[] }>("POST", "/drafts/names", { ...place(scope, names), of }, signal)).names;
}

export function askPreview(scope: Scope, names: string[], source: string, template: boolean, signal: AbortSignal) {
  return call<Preview>("POST", "/drafts/preview", { ...place(scope, names), source, template }, signal);
}
