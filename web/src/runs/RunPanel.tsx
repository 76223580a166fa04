import { useState } from "react";
import { DataPanel } from "../data/DataPanel";
import { PagedView } from "../data/PagedView";
import type { Selection } from "../graph/Graph";
import { Awaiting, Empty } from "../ui/states";
import { Tabs } from "../ui/Tabs";
import { Children } from "./Children";
import { Logs } from "./Logs";
import { Notices } from "./Notices";
import { Output } from "./Output";
import { writtenAt } from "./paths";
import { RunBar } from "./RunBar";
import "./runs.css";
import { TimelineView } from "./TimelineView";
import { Tokens } from "./Tokens";
import type { Run } from "./types";
import { useRun } from "./useRun";

type Tab = "Input" | "Output" | "Data" | "Timeline" | "Logs" | "Tokens" | "Child runs";

interface Props {
  runId: string;
  selection: Selection;
  onSelect: (selection: Selection) => void;
}

/** It fills the height of its parent. */
export function RunPanel({ runId, selection, onSelect }: Props) {
  const { run, timeline, error } = useRun(runId);
  const selected = JSON.stringify([selection.steps, selection.edge]);
  const hasSelection = selection.steps.length === 1 || selection.edge !== undefined;
  const [chosen, setChosen] = useState<{ tab?: Tab; selected: string }>({ selected });
  // The selection has no iterations, so the one that was asked for is kept here.
  const [opened, setOpened] = useState("");
  if (chosen.selected !== selected) {
    if (writtenAt(opened) !== selection.steps[0]) setOpened("");
    setChosen({ selected, tab: hasSelection || chosen.tab === "Data" ? undefined : chosen.tab });
  }
  if (!run) return <Awaiting error={error} />;

  const tabs = tabsOf(run);
  const fitting = hasSelection ? "Data" : run.status === "succeeded" ? "Output" : "Timeline";
  const tab = chosen.tab && tabs.includes(chosen.tab) ? chosen.tab : fitting;
  function open(path: string) {
    setChosen({ selected });
    setOpened(path);
    onSelect({ steps: [writtenAt(path)] });
  }
  return (
    <section className="runs-panel" aria-label="Run">
      <RunBar run={run}>
        <Tabs tabs={tabs} value={tab} onChange={(next) => setChosen({ selected, tab: next })} />
      </RunBar>
      <Notices run={run} refusal={error} onOpen={open} />
      <div className="runs-content" role="tabpanel" aria-label={tab}>
        {tab === "Input" && <PagedView path={`/runs/${runId}/input`} />}
        {tab === "Output" && <Output key={runId} run={run} />}
        {tab === "Data" && (
          <SelectedData
            key={`${runId}${selected}`}
            runId={runId}
            selection={opened && !selection.edge ? { steps: [opened] } : selection}
          />
        )}
        {tab === "Timeline" && (timeline ? <TimelineView run={run} timeline={timeline} onOpen={open} /> : <Awaiting />)}
        {tab === "Logs" && <Logs key={runId} runId={runId} onOpen={open} />}
        {tab === "Tokens" && <Tokens usage={run.usage} />}
        {tab === "Child runs" && <Children ids={run.children} />}
      </div>
    </section>
  );
}

function tabsOf(run: Run): Tab[] {
  const tabs: Tab[] = ["Input", "Output", "Data", "Timeline", "Logs"];
  if (run.usage.length) tabs.push("Tokens");
  if (run.children.length) tabs.push("Child runs");
  return tabs;
}

function SelectedData({ runId, selection: { steps, edge } }: Omit<Props, "onSelect">) {
  const { statuses } = useRun(runId);
  if (edge && statuses?.[edge.source]) return <DataPanel runId={runId} step={edge.source} port={edge.port} />;
  // The trigger and a loop's item are no steps, so their edges are shown from the other end.
  if (edge) return <DataPanel runId={runId} step={edge.target} input={edge.input || undefined} />;
  if (steps[0] && steps.length === 1) return <DataPanel runId={runId} step={steps[0]} />;
  return <Empty title="Choose a step or an edge">Its data in this run is shown here.</Empty>;
}
