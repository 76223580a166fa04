import { Columns3 } from "lucide-react";
import { useState } from "react";
import { call, inUrl } from "../api/client";
import type { StepDocument, StepPath } from "../api/drafts";
import type { FlowFile } from "../api/files";
import type { JsonObject } from "../api/json";
import { toast } from "../ui/toast";

interface ReconfigureProps {
  file: string;
  path: StepPath;
  step: StepDocument;
  runId?: string | null;
  onFitted: (config: JsonObject) => void;
}

/** Lets a node make its own settings for the columns that it was given in a run. */
export function Reconfigure({ file, path, step, runId, onFitted }: ReconfigureProps) {
  const [isBusy, setBusy] = useState(false);
  async function fit() {
    const { name } = await call<FlowFile>("GET", `/files/${inUrl(file)}`);
    if (name === null) return toast("Mend the flow's problems and save it first.");
    const asked = { flow: name, config: step.config ?? {}, run: runId, step: path };
    const route = `/nodes/${encodeURIComponent(String(step.type))}/settings`;
    onFitted((await call<{ config: JsonObject }>("POST", route, asked)).config);
  }
  function start() {
    setBusy(true);
    fit()
      .catch(toast)
      .finally(() => setBusy(false));
  }
  return (
    <>
      <button type="button" disabled={isBusy || !runId} onClick={start}>
        <Columns3 /> Fit settings to the input
      </button>
      {!runId && <p className="form-help">Run the flow first, so that the input's columns are known.</p>}
    </>
  );
}
