import { createContext } from "react";
import type { Draft, StepPath } from "../api/drafts";

/** Where the expressions of the fields inside stand. */
export interface Scope {
  draft: Draft;
  /** Null for the flow's own keys. The `output` of the loop `each` stands at `each/`. */
  path: StepPath | null;
  /** The run whose data is shown; without one, the flow's latest. */
  runId?: string | null;
}

/** Without it, a field neither completes nor previews. */
export const ScopeContext = createContext<Scope | null>(null);
