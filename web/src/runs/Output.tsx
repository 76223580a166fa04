import { PagedView } from "../data/PagedView";
import { Empty } from "../ui/states";
import type { Run } from "./types";

export function Output({ run }: { run: Run }) {
  if (run.status === "succeeded") return <PagedView path={`/runs/${run.run_id}/output`} />;
  return (
    <Empty title={run.ended_at ? "No output" : "No output yet"}>A run gives its output once it has succeeded.</Empty>
  );
}
