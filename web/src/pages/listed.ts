/** Flows and runs as the API lists them. */

import type { Exact } from "../api/json";
import type { RunStatus } from "../api/status";

export type Trigger =
  | { kind: "webhook"; method: string; path: string }
  | { kind: "form" | "file"; path: string }
  | { kind: "schedule"; cron: string | null; every: number | Exact | null; at: string | null; timezone: string }
  | { kind: "kafka"; topic: string; held_up: string | null };

export interface FileProblem {
  message: string;
  hint: string | null;
  line: number | null;
}

export interface ListedFlow {
  name: string;
  description: string | null;
  file: string;
  triggers: Trigger[];
  next_instants: string[];
  paused: string | null;
}

export interface FlowList {
  flows: ListedFlow[];
  problems: Record<string, FileProblem[]>;
}

export interface ListedRun {
  run_id: string;
  flow: string;
  parent: string | null;
  status: RunStatus;
  started_at: string;
  ended_at: string | null;
  resumes_at: string | null;
  error: { step: string | null; message: string } | null;
}

/** How often a list that is on the screen is fetched again. */
export const LIVE = { refreshInterval: 3000 };
