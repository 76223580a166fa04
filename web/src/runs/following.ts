/** One event stream a run. An event says that there is news; what is on the screen is then read again. */

import { mutate } from "swr";

const SHORTEST_PAUSE_MS = 100;
/** Reading a long journal takes long, so the pause grows with it, and the run keeps most of the server. */
const PAUSE_PER_READING = 4;
/** A reading may take this long for other reasons than its journal. */
const USUAL_READING_MS = 300;
/** For what no event tells: a child run's question, or a stream that was refused. */
const QUIET_MS = 5000;

const followed = new Map<string, { users: number; stop: () => void }>();

/** Read again all that is shown of a run. */
export function refresh(runId: string): Promise<unknown> {
  return mutate((key) => typeof key === "string" && key.startsWith(`/runs/${runId}`));
}

/** Gives the function that lets go. The stream is closed when the last user has. */
export function follow(runId: string): () => void {
  const shared = followed.get(runId) ?? { users: 0, stop: listen(runId) };
  followed.set(runId, shared);
  shared.users += 1;
  return () => {
    shared.users -= 1;
    if (shared.users) return;
    shared.stop();
    followed.delete(runId);
  };
}

function listen(runId: string): () => void {
  let hasNews = false;
  let isReading = false;

  async function read() {
    hasNews = true;
    if (isReading) return;
    isReading = true;
    while (hasNews) {
      hasNews = false;
      const began = performance.now();
      await refresh(runId);
      const pause = Math.max(SHORTEST_PAUSE_MS, (performance.now() - began - USUAL_READING_MS) * PAUSE_PER_READING);
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
    isReading = false;
  }

  const stream = new EventSource(`/runs/${runId}/events`);
  for (const name of ["step", "log", "run"]) stream.addEventListener(name, read);
  stream.addEventListener("end", () => refresh(runId));
  const timer = setInterval(read, QUIET_MS);
  return () => {
    stream.close();
    clearInterval(timer);
    // The run's end may have been seen before its last lines and outputs were.
    void refresh(runId);
  };
}
