import type { FlowDocument, Outline, StepPath } from "../api/drafts";
import type { Positions } from "../api/files";
import type { StepStatus } from "../api/status";
import type { Edge } from "./edges";

export interface Selection {
  steps: StepPath[];
  edge?: Edge;
}

/** Where a new step is wanted. */
export interface Adding {
  /** Of its top left corner, within its loop if it has one. */
  position: { x: number; y: number };
  within?: StepPath;
  /** `step` is as the `source` of an edge. */
  from?: { step: StepPath; port: string };
}

/** What has no callback cannot be done. */
export interface GraphProps {
  document: FlowDocument;
  outline: Outline;
  positions: Positions;
  statuses?: Record<StepPath, StepStatus>;
  selection: Selection;
  onSelect: (selection: Selection) => void;
  /** Once for each move, with the positions of everything: `trigger` and `on_failure` have one too. */
  onMove?: (positions: Positions) => void;
  /** Any wire that the user draws, whether or not it can be had. */
  onConnect?: (edge: Edge) => void;
  onDisconnect?: (edge: Edge) => void;
  onAdd?: (adding: Adding) => void;
}
