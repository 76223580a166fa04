import { useEffect, useState } from "react";

const TICK_MS = 500;

/** The time at which something ended, or until then the present, which moves on. In milliseconds. */
export function useEndOrNow(endedAt: string | null): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (endedAt) return;
    const timer = setInterval(() => setNow(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, [endedAt]);
  return endedAt ? Date.parse(endedAt) : now;
}
