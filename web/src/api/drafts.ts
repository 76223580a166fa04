/** A flow as its file says it, and what the server makes of that. */

import type { Json, JsonObject } from "./json";

/** A step's id after those of the loops around it: `send`, `each/send`, `on_failure/tell`. */
export type StepPath = string;
export type Trail = (string | number)[];

export interface StepDocument extends JsonObject {
  type?: string;
  label?: string;
  config?: JsonObject;
  from?: string | string[] | Record<string, string>;
  after?: string | string[];
  when?: string;
  steps?: Record<string, StepDocument>;
}

export interface FlowDocument extends JsonObject {
  name?: string;
  description?: string;
  input?: JsonObject;
  steps?: Record<string, StepDocument>;
  on_failure?: { steps: Record<string, StepDocument> };
  output?: Json;
}

/** A file, as it is on the screen: perhaps not saved. */
export interface Draft {
  file: string;
  document: FlowDocument;
}

export interface Problem {
  message: string;
  hint: string | null;
  severity: "error" | "warning";
  step: StepPath | null;
  /** The keys that lead to the fault from its step, such as `["config", "url"]`; without a step, from the top. */
  trail: Trail;
  line: number | null;
}

export interface StepOutline {
  inputs: { name: string; required: boolean }[];
  /** It takes a list, or a mapping of any names, under `from`. */
  takes_many: boolean;
  /** With its present settings; `error` is last. */
  ports: string[];
  takes_body: boolean;
  /** The steps that its expressions name, those of a template in `from` too. */
  reads: { step: StepPath; port: string }[];
  category: string;
}

/** `POST /drafts/check`, given a `Draft`. A step of an unknown type has an outline too. */
export interface Outline {
  steps: Record<StepPath, StepOutline>;
  problems: Problem[];
}
