/** The keys of a flow that are folded one by one, and what each says while it is folded. */

import type { FlowDocument } from "../api/drafts";
import { isObject } from "../api/json";
import { startsOf } from "../graph/starts";

function ofInput({ input }: FlowDocument): string {
  const fields = isObject(input?.properties) ? Object.keys(input.properties) : [];
  return fields.join(", ") || String(input?.type ?? "Anything");
}

function ofTriggers(document: FlowDocument): string {
  return startsOf(document)
    .map(({ kind, detail }) => (kind === "manual" ? "By hand or API" : `${kind} ${detail}`.trim()))
    .join(", ");
}

function ofOutput({ output }: FlowDocument): string {
  if (output === undefined) return "Not set";
  if (isObject(output)) return Object.keys(output).join(", ");
  return typeof output === "string" ? output : JSON.stringify(output);
}

function ofTests({ tests }: FlowDocument): string {
  const count = Array.isArray(tests) ? tests.length : 0;
  return count ? `${count} ${count === 1 ? "test" : "tests"}` : "None";
}

export const SECTIONS = [
  { key: "input", title: "Input", summary: ofInput },
  { key: "triggers", title: "Triggers", summary: ofTriggers },
  { key: "output", title: "Output", summary: ofOutput },
  { key: "tests", title: "Tests", summary: ofTests },
];
