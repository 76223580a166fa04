import { ChevronLeft, ChevronRight } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { useGet } from "../api/client";
import type { RunStatus } from "../api/status";
import { links } from "../links";
import { Awaiting, Empty } from "../ui/states";
import { Status } from "../ui/Status";
import { duration, Moment } from "../ui/times";
import { type FlowList, type ListedRun, LIVE } from "./listed";
import "./pages.css";

const STATUSES: RunStatus[] = ["queued", "running", "waiting", "succeeded", "failed", "cancelled"];

/** An empty filter lets all through. */
interface Filters {
  flow: string;
  status: string;
}

export function HistoryPage({ flow, status }: Filters) {
  const [, navigate] = useLocation();
  const served = useGet<FlowList>("/flows").data?.flows.map((each) => each.name) ?? [];
  const names = flow && !served.includes(flow) ? [flow, ...served] : served;
  return (
    <div className="page">
      <header className="row">
        <h1 className="grow">Runs</h1>
        <Filter
          label="Flow"
          all="All flows"
          options={names}
          value={flow}
          onChange={(name) => navigate(links.runsOf(name, status))}
        />
        <Filter
          label="Status"
          all="Any status"
          options={STATUSES}
          value={status}
          onChange={(name) => navigate(links.runsOf(flow, name))}
        />
      </header>
      <Runs key={links.runsOf(flow, status)} flow={flow} status={status} />
    </div>
  );
}

function Filter(props: {
  label: string;
  all: string;
  options: string[];
  value: string;
  onChange: (value: string) => void;
}) {
  return (
    <select
      className="pages-filter"
      aria-label={props.label}
      value={props.value}
      onChange={(event) => props.onChange(event.target.value)}
    >
      <option value="">{props.all}</option>
      {props.options.map((option) => (
        <option key={option} value={option}>
          {option}
        </option>
      ))}
    </select>
  );
}

function Runs({ flow, status }: Filters) {
  const [cursors, setCursors] = useState<string[]>([]);
  const filters = Object.entries({ flow, status, before: cursors.at(-1) ?? "" }).filter(([, value]) => value);
  const { data, error } = useGet<{ runs: ListedRun[]; next: string | null }>(
    `/runs?${new URLSearchParams(filters)}`,
    LIVE,
  );
  if (!data) return <Awaiting error={error} />;
  const { runs, next } = data;
  return (
    <>
      {runs.length ? (
        <RunTable runs={runs} />
      ) : (
        <div className="card">
          {filters.length ? (
            <Empty title="No run matches" />
          ) : (
            <Empty title="No runs yet">Every run of a flow will be listed here.</Empty>
          )}
        </div>
      )}
      {(next || cursors.length > 0) && (
        <footer className="row pages-buttons">
          <button type="button" disabled={!cursors.length} onClick={() => setCursors(cursors.slice(0, -1))}>
            <ChevronLeft /> Newer
          </button>
          <button type="button" disabled={!next} onClick={() => next && setCursors([...cursors, next])}>
            Older <ChevronRight />
          </button>
        </footer>
      )}
    </>
  );
}

function RunTable({ runs }: { runs: ListedRun[] }) {
  return (
    <table className="list card pages-table" aria-label="Runs">
      <thead>
        <tr>
          <th style={{ width: 132 }}>Status</th>
          <th style={{ width: "24%" }}>Flow</th>
          <th style={{ width: 150 }}>Started</th>
          <th style={{ width: 100 }}>Took</th>
          <th>Details</th>
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <tr key={run.run_id} className="pages-run">
            <td>
              <Status status={run.status} />
            </td>
            <td className="clipped">
              <Link className="pages-name" href={links.run(run.run_id)}>
                {run.flow}
              </Link>
            </td>
            <td>
              <Moment at={run.started_at} />
            </td>
            <td>{run.ended_at && duration(Date.parse(run.ended_at) - Date.parse(run.started_at))}</td>
            <td className="muted clipped">
              <Details run={run} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Details({ run: { error, resumes_at, parent, run_id } }: { run: ListedRun }) {
  if (error) return error.step ? `${error.step}: ${error.message}` : error.message;
  if (resumes_at)
    return (
      <>
        Goes on <Moment at={resumes_at} />
      </>
    );
  return parent ? "Started by another run" : <code>{run_id}</code>;
}
