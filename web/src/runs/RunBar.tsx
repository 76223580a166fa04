import { Square } from "lucide-react";
import type { ReactNode } from "react";
import { call } from "../api/client";
import { Status } from "../ui/Status";
import { duration, Moment } from "../ui/times";
import { toast } from "../ui/toast";
import { useAction } from "../ui/useAction";
import { refresh } from "./following";
import { Resume } from "./Resume";
import type { Run } from "./types";
import { useEndOrNow } from "./useEndOrNow";

/** How a run stands, and what can be done with it. */
export function RunBar({ run, children }: { run: Run; children: ReactNode }) {
  const end = useEndOrNow(run.ended_at);
  const cancel = useAction(async () => {
    await call("POST", `/runs/${run.run_id}/cancel`).catch(toast);
    await refresh(run.run_id);
  });
  return (
    <header className="runs-bar row">
      {children}
      <span className="grow" />
      <span role="status" aria-label="Status of the run" className="row">
        <Status status={run.status} />
      </span>
      <span className="muted runs-figure">{duration(Math.max(end - Date.parse(run.started_at), 0))}</span>
      {run.status === "waiting" && run.resumes_at && (
        <span className="muted">
          · goes on <Moment at={run.resumes_at} />
        </span>
      )}
      {!run.ended_at && (
        <button type="button" className="danger" disabled={cancel.busy} onClick={() => cancel.run()}>
          <Square /> Cancel run
        </button>
      )}
      {(run.status === "failed" || run.status === "cancelled") && <Resume run={run} />}
    </header>
  );
}
