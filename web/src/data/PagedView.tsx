import { useState } from "react";
import { useGet } from "../api/client";
import type { Carried } from "../api/steps";
import { Awaiting } from "../ui/states";
import { PAGE } from "./Pager";
import { CarriedView } from "./ValueView";

/** A route that takes `offset` and `limit`. A page stays, with its own `start`, until the next has come. */
export function usePage<T>(path: string, refreshInterval = 0) {
  const [wanted, setWanted] = useState({ path, start: 0 });
  const offset = wanted.path === path ? wanted.start : 0;
  const options = { keepPreviousData: true, refreshInterval };
  const { data, error, isLoading } = useGet<T>(`${path}?offset=${offset}&limit=${PAGE}`, options);
  const [start, setStart] = useState(0);
  if (!isLoading && start !== offset) setStart(offset);
  return { data, error, start, go: (next: number) => setWanted({ path, start: next }) };
}

/** Of a route that gives a `Carried`. */
export function PagedView({ path }: { path: string }) {
  const { data, error, start, go } = usePage<Carried>(path);
  return data && !error ? <CarriedView carried={data} start={start} onGo={go} /> : <Awaiting error={error} />;
}
