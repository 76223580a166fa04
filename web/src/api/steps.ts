/** What steps were given and gave. */

import type { Json, JsonObject } from "./json";
import type { StepStatus } from "./status";

export interface Column {
  name: string;
  type: string;
}

/** Of a list or a table, `value` is one page. */
export type Carried =
  | { kind: "value"; value: Json }
  | { kind: "list"; value: Json[]; total: number }
  | { kind: "table"; value: JsonObject[]; total: number; columns: Column[] }
  | { kind: "not_kept"; reason: string };

export interface StepError {
  code: string;
  message: string;
  output?: Json;
}

export interface Ports {
  inputs: Record<string, Carried> | null;
  outputs: Record<string, Carried>;
}

/** `GET /runs/{id}/steps/{path}` */
export interface StepDetails extends Ports {
  step: string;
  status: StepStatus;
  attempts: number;
  started_at: string | null;
  ended_at: string | null;
  error: StepError | null;
}

/** `GET /runs/{id}/places/{step}` */
export interface Places {
  path: string | null;
  counts: number[];
}

/** `POST /drafts/try` */
export interface Tried extends Ports {
  status: "succeeded" | "failed" | "skipped" | "waiting" | "held";
  /** The step that it is about: the one tried, or another that stopped it. */
  step: string | null;
  error: StepError | null;
  settings: JsonObject | null;
  logs: { step: string; level: string; message: string }[];
}
