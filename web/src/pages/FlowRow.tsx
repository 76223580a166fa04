import { History, Play } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { mutate } from "swr";
import { Link, useLocation } from "wouter";
import { call } from "../api/client";
import type { Schema } from "../api/nodes";
import { links } from "../links";
import { IconButton } from "../ui/IconButton";
import { Moment } from "../ui/times";
import { toast } from "../ui/toast";
import type { ListedFlow, ListedRun } from "./listed";
import { Triggers } from "./Triggers";

const RunDialog = lazy(async () => ({ default: (await import("../runs/RunDialog")).RunDialog }));

const routeOf = (flow: ListedFlow) => `/flows/${encodeURIComponent(flow.name)}`;

export function FlowRow({ flow, runs }: { flow: ListedFlow; runs?: ListedRun[] }) {
  const [, navigate] = useLocation();
  const about = flow.description ?? flow.file;
  return (
    <tr>
      <td>
        <div className="clipped">
          <Link className="pages-name" href={links.editor(flow.file)} title={flow.file}>
            {flow.name}
          </Link>
        </div>
        <div className="pages-note clipped" title={about}>
          {about}
        </div>
      </td>
      <td>
        <Triggers triggers={flow.triggers} />
      </td>
      <td>
        <NextRun flow={flow} />
      </td>
      <td>{runs && <Results runs={runs} />}</td>
      <td>
        <div className="row pages-actions">
          {(flow.triggers.length > 0 || flow.paused) && <PauseSwitch flow={flow} />}
          <Start flow={flow} />
          <IconButton
            icon={History}
            label={`History of ${flow.name}`}
            onClick={() => navigate(links.runsOf(flow.name))}
          />
        </div>
      </td>
    </tr>
  );
}

function NextRun({ flow: { paused, next_instants } }: { flow: ListedFlow }) {
  if (!paused) return next_instants[0] ? <Moment at={next_instants[0]} /> : <span className="muted">–</span>;
  return (
    <>
      <div className="pages-wary">Paused</div>
      <div className="pages-note clipped" title={paused}>
        {paused}
      </div>
    </>
  );
}

function Results({ runs }: { runs: ListedRun[] }) {
  if (!runs[0]) return <span className="muted">Never run</span>;
  return (
    <>
      <div className="pages-results">
        {runs.toReversed().map((run) => {
          const label = `${run.status}, ${new Date(run.started_at).toLocaleString()}`;
          return (
            <Link
              key={run.run_id}
              href={links.run(run.run_id)}
              data-status={run.status}
              aria-label={label}
              title={label}
            />
          );
        })}
      </div>
      <div className="pages-note clipped">
        {runs[0].status}, <Moment at={runs[0].started_at} />
      </div>
    </>
  );
}

function PauseSwitch({ flow }: { flow: ListedFlow }) {
  const flip = () =>
    call("POST", `${routeOf(flow)}/${flow.paused ? "unpause" : "pause"}`)
      .then(() => mutate("/flows"))
      .catch(toast);
  return (
    <button
      type="button"
      role="switch"
      className="pages-switch"
      aria-checked={!flow.paused}
      aria-label={`Triggers of ${flow.name}`}
      title={flow.paused ? "Let its triggers start runs" : "Pause its triggers"}
      onClick={flip}
    />
  );
}

function Start({ flow }: { flow: ListedFlow }) {
  const [, navigate] = useLocation();
  const [details, setDetails] = useState<{ input: Schema | null }>();
  const open = () => call<typeof details>("GET", routeOf(flow)).then(setDetails).catch(toast);
  return (
    <>
      <IconButton icon={Play} label={`Run ${flow.name}`} onClick={open} />
      {details && (
        <Suspense>
          <RunDialog
            name={flow.name}
            schema={details.input}
            onStarted={(id) => navigate(links.run(id))}
            onClose={() => setDetails(undefined)}
          />
        </Suspense>
      )}
    </>
  );
}
