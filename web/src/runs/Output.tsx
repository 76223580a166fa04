import { useState } from "react";
import { useGet } from "../api/client";
import type { Carried } from "../api/steps";
import { PAGE } from "../data/Pager";
import { CarriedView } from "../data/ValueView";
import { Awaiting, Empty } from "../ui/states";
import type { Run } from "./types";

export function Output({ run }: { run: Run }) {
  if (run.status === "succeeded") return <Pages key={run.run_id} runId={run.run_id} />;
  return (
    <Empty title={run.ended_at ? "No output" : "No output yet"}>A run gives its output once it has succeeded.</Empty>
  );
}

function Pages({ runId }: { runId: string }) {
  const [wanted, setWanted] = useState(0);
  const { data, error, isLoading } = useGet<Carried>(`/runs/${runId}/output?offset=${wanted}&limit=${PAGE}`, {
    keepPreviousData: true,
    revalidateOnFocus: false,
  });
  // A page keeps its own row numbers until the next has come.
  const [start, setStart] = useState(0);
  if (!isLoading && start !== wanted) setStart(wanted);
  if (!data || error) return <Awaiting error={error} />;
  if (data.kind === "value" && data.value === null) {
    return <Empty title="The output is null">Choose a step to see its data.</Empty>;
  }
  return <CarriedView carried={data} start={start} onGo={setWanted} />;
}
