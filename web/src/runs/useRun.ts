import { useEffect, useMemo } from "react";
import { type Refusal, useGet } from "../api/client";
import type { StepPath } from "../api/drafts";
import { parse } from "../api/json";
import type { StepStatus } from "../api/status";
import { follow } from "./following";
import type { Run, Timeline } from "./types";

export interface LiveRun {
  run?: Run;
  timeline?: Timeline;
  /** Of the steps that have begun. A step in a loop has one status for all its iterations. */
  statuses?: Record<StepPath, StepStatus>;
  error?: Refusal;
}

/** A run, kept up to date until it ends. All who use one run share its requests and its event stream. */
export function useRun(runId: string | null | undefined): LiveRun {
  const { data: run, error } = useGet<Run>(runId ? `/runs/${runId}?output=false` : null);
  const { data: timeline } = useGet<Timeline>(runId ? `/runs/${runId}/timeline` : null);
  // The two replies are read at different moments, so the run is followed until both tell of its end.
  const isOpen = run?.ended_at === null || timeline?.ended_at === null;
  useEffect(() => (runId && isOpen ? follow(runId) : undefined), [runId, isOpen]);

  // By way of text, so that the graph is drawn again only when a status has changed.
  const listed = JSON.stringify(timeline?.statuses ?? null);
  const statuses = useMemo(() => (parse(listed) ?? undefined) as LiveRun["statuses"], [listed]);
  return { run, timeline, statuses, error };
}
