import useSWR from "swr";
import { call, type Refusal } from "../api/client";

export interface Asked {
  run_id: string;
  step: string;
  message: string;
}

export const WAITING = "waiting approvals";

/** Every step that waits for a person, newest run first. */
export function useWaiting(refreshInterval = 0) {
  return useSWR<Asked[], Refusal>(WAITING, everyPage, { refreshInterval });
}

async function everyPage(): Promise<Asked[]> {
  const pages: Asked[][] = [];
  for (let query: string | null = ""; query !== null;) {
    const page: { approvals: Asked[]; next: string | null } = await call("GET", `/approvals${query}`);
    pages.push(page.approvals);
    query = page.next && `?before=${page.next}`;
  }
  return pages.flat();
}
