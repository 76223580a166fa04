import type { FlowDocument, Outline, StepPath } from "./drafts";

/** Of each step that has been placed. A step in a loop is placed within that loop. */
export type Positions = Record<StepPath, { x: number; y: number }>;

/** `GET /files/{file}`, and the reply to `PUT` and `POST`. `GET /runs/{id}/flow` gives the one that a run has. */
export interface FlowFile {
  file: string;
  /** What it is served as; null if it is not. */
  name: string | null;
  /** Of the text. */
  version: string;
  text: string;
  /** Null if the text cannot be parsed. */
  document: FlowDocument | null;
  positions: Positions;
  outline: Outline;
  /** Why it cannot be edited here. */
  read_only: string | null;
}

/** `PUT /files/{file}`. 409 if the file is no longer at `version`. */
export interface Saving {
  version: string;
  document: FlowDocument;
  /** Null leaves them as they are. */
  positions: Positions | null;
  /** What `positions` was made from, so that a step that was moved elsewhere meanwhile stays there. */
  positions_before: Positions;
  /** The new id of each step that was renamed, by its saved path, so that it keeps its place and comments. */
  renames: Record<StepPath, string>;
}
