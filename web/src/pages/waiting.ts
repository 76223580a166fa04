import useSWR, { mutate } from "swr";
import { call, type Refusal } from "../api/client";

export interface Asked {
  run_id: string;
  step: string;
  message: string;
}

export const WAITING = "waiting approvals";

/** Past this many, a count is shown as "99+". */
const MOST_COUNTED = 99;
const RUNS_IN_A_PAGE = 200;

export const counted = (count: number) => (count > MOST_COUNTED ? `${MOST_COUNTED}+` : `${count}`);

/**
 * The steps that wait for a person: `shown` of them, and enough more to count.
 * Oldest first: a new question must not slide under the pointer of someone who is about to approve another.
 */
export function useWaiting(refreshInterval = 0, shown = 0) {
  const key = shown ? `${WAITING} ${shown}` : WAITING;
  return useSWR<Asked[], Refusal>(key, () => moreThan(shown + MOST_COUNTED), {
    refreshInterval,
    keepPreviousData: true,
  });
}

export const refreshWaiting = () => mutate((key) => typeof key === "string" && key.startsWith(WAITING));

async function moreThan(count: number): Promise<Asked[]> {
  let found: Asked[] = [];
  for (let from: string | null = ""; from !== null && found.length <= count;) {
    const path: string = `/approvals?oldest_first=true&limit=${RUNS_IN_A_PAGE}${from}`;
    const page: { approvals: Asked[]; next: string | null } = await call("GET", path);
    found = found.concat(page.approvals);
    from = page.next && `&before=${page.next}`;
  }
  return found;
}
