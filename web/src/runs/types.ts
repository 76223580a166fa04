import type { StepPath } from "../api/drafts";
import type { RunStatus, StepStatus } from "../api/status";

export interface Usage {
  step: string;
  model: string;
  calls: number;
  input_tokens: number;
  output_tokens: number;
}

/** `GET /runs/{id}?output=false` */
export interface Run {
  run_id: string;
  flow: string;
  version: string;
  parent: string | null;
  status: RunStatus;
  started_at: string;
  ended_at: string | null;
  resumes_at: string | null;
  error: { step: string | null; code: string; message: string } | null;
  questions: { run_id: string; step: string; message: string }[];
  children: string[];
  usage: Usage[];
}

export interface Attempt {
  status: StepStatus;
  started_at: string;
  ended_at: string | null;
}

export interface Span {
  /** As the run has it: `each/3/send`. */
  step: string;
  status: StepStatus;
  attempt_count: number;
  attempts: Attempt[];
}

/** `GET /runs/{id}/timeline` */
export interface Timeline {
  ended_at: string | null;
  statuses: Record<StepPath, StepStatus>;
  spans: Span[];
  left_out: number;
}
