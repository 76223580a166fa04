import type { StepPath } from "../api/drafts";

/** Where a step of a run is written: `each/3/send` is `each/send`, and `on_failure.0.tell` is `on_failure/tell`. */
export function writtenAt(path: string): StepPath {
  return path.replace(/\/\d+(?=\/)/g, "").replace(/^on_failure\.\d+\./, "on_failure/");
}
