import { ChevronRight, Pencil } from "lucide-react";
import { useState } from "react";
import useSWRImmutable from "swr/immutable";
import { Link } from "wouter";
import { call, type Refusal } from "../api/client";
import type { FlowFile } from "../api/files";
import { Graph, type Selection } from "../graph/Graph";
import { links } from "../links";
import { Awaiting, Empty } from "../ui/states";
import { Moment } from "../ui/times";
import { RunPanel } from "./RunPanel";
import type { Run } from "./types";
import { useRun } from "./useRun";

export function RunPage({ id }: { id: string }) {
  const { run, statuses, error } = useRun(id);
  const [selection, setSelection] = useState<Selection>({ steps: [] });
  // A resume with the latest flow gives the run another version.
  const { data: flow, error: refusal } = useSWRImmutable<FlowFile, Refusal>(run && [id, run.version], () =>
    call<FlowFile>("GET", `/runs/${id}/flow`),
  );
  if (!run) return <Awaiting error={error} />;
  return (
    <div className="runs-page">
      <Heading run={run} flow={flow} />
      <div className="runs-graph">
        {flow?.document ? (
          <Graph
            document={flow.document}
            outline={flow.outline}
            positions={flow.positions}
            statuses={statuses}
            selection={selection}
            onSelect={setSelection}
          />
        ) : flow ? (
          <Empty title="This run’s flow cannot be drawn">{flow.outline.problems[0]?.message}</Empty>
        ) : (
          <Awaiting error={refusal} />
        )}
      </div>
      <RunPanel runId={id} selection={selection} onSelect={setSelection} />
    </div>
  );
}

function Heading({ run, flow }: { run: Run; flow?: FlowFile }) {
  return (
    <header className="runs-heading row">
      <Link href={links.runs}>Runs</Link>
      <ChevronRight className="muted" />
      <h1 className="clipped">
        <Link href={links.runsOf(run.flow)}>{run.flow}</Link>
      </h1>
      <code className="muted">{run.run_id}</code>
      <span className="muted grow clipped">
        started <Moment at={run.started_at} />
      </span>
      {run.parent && (
        <Link className="button" href={links.run(run.parent)}>
          Parent run
        </Link>
      )}
      {flow?.name && (
        <Link className="button" href={links.editor(flow.file)}>
          <Pencil /> Open the flow
        </Link>
      )}
    </header>
  );
}
