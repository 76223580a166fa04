import { type ReactNode, useState } from "react";
import { inUrl, useGet } from "../api/client";
import type { StepPath } from "../api/drafts";
import type { Places, StepDetails } from "../api/steps";
import { useRun } from "../runs/useRun";
import { Awaiting, Empty } from "../ui/states";
import { Status } from "../ui/Status";
import { duration } from "../ui/times";
import { ErrorView } from "./ErrorView";
import { atPositions, positionsIn, withoutPositions } from "./paths";
import { carriedAt, PortPicker, type Side, sideOf } from "./PortPicker";
import { usePage } from "./PagedView";
import { CarriedView } from "./ValueView";

const POLL_MS = 2000;

interface Props {
  runId: string;
  /** As in the flow, `each/send`, or as in the run, `each/3/send`. */
  step: StepPath;
  /** The output to open on. */
  port?: string;
  /** The input to open on. */
  input?: string;
}

export function DataPanel(props: Props) {
  return <Placed key={JSON.stringify([props.runId, props.step, props.port, props.input])} {...props} />;
}

function Placed({ runId, step: given, port, input }: Props) {
  const step = withoutPositions(given);
  const isNested = step.includes("/");
  const { data: places, error } = useGet<Places>(isNested ? `/runs/${runId}/places/${inUrl(step)}` : null);
  const [picked, setPicked] = useState<number[]>();
  const first: Side | undefined = port
    ? { of: "outputs", name: port }
    : input
      ? { of: "inputs", name: input }
      : undefined;
  if (!isNested) return <StepData runId={runId} path={step} first={first} />;
  if (!places) return <Awaiting error={error} />;
  const path = given === step ? places.path : given;
  if (!path) return <Empty title="No data">This run has not reached the step.</Empty>;
  const positions = picked ?? positionsIn(path);
  const loops = step.split("/").slice(-1 - positions.length, -1);
  return (
    <StepData runId={runId} path={atPositions(path, positions)} first={first}>
      {places.counts.map((count, level) => (
        <label key={level} className="row muted" title={`The position in ${loops[level]}, from 0 to ${count - 1}`}>
          Item
          <input
            type="number"
            className="data-position"
            aria-label={`Item of ${loops[level]}`}
            min={0}
            max={count - 1}
            value={positions[level]}
            onChange={({ target }) => {
              const position = Math.max(0, Math.min(count - 1, Math.floor(Number(target.value))));
              setPicked(positions.map((old, at) => (at === level ? position : old)));
            }}
          />
          of 0–{(count - 1).toLocaleString("en")}
        </label>
      ))}
    </StepData>
  );
}

function StepData({
  runId,
  path,
  first,
  children,
}: {
  runId: string;
  path: string;
  first?: Side;
  children?: ReactNode;
}) {
  const [chosen, setChosen] = useState(first);
  const isOpen = useRun(runId).run?.ended_at === null;
  // No event tells that a table has been copied.
  const { data, error, start, go } = usePage<StepDetails>(`/runs/${runId}/steps/${inUrl(path)}`, isOpen ? POLL_MS : 0);
  const step = error ? undefined : data;
  const side = step && sideOf(step, chosen);
  const carried = step && carriedAt(step, side);
  function pick(next: Side) {
    setChosen(next);
    go(0);
  }
  return (
    <section className="data-view" aria-label="Step data">
      <header className="data-bar">
        {children}
        {step && <PortPicker ports={step} side={side} onPick={pick} />}
        {step && <Facts step={step} />}
      </header>
      {step?.error && <ErrorView error={step.error} />}
      {carried ? (
        <CarriedView carried={carried} start={start} onGo={go} />
      ) : step || error?.status === 404 ? (
        !step?.error && <Empty title="No data">{whyNothing(step, side)}</Empty>
      ) : (
        <Awaiting error={error} />
      )}
    </section>
  );
}

function Facts({ step: { status, attempts, started_at, ended_at } }: { step: StepDetails }) {
  return (
    <div className="row muted data-facts">
      {attempts > 1 && <span>{attempts} attempts</span>}
      {started_at && ended_at && <span>{duration(Date.parse(ended_at) - Date.parse(started_at))}</span>}
      <Status status={status} />
    </div>
  );
}

function whyNothing(step?: StepDetails, side?: Side): string {
  if (!step || step.status === "pending") return "This run has not reached the step.";
  if (step.status === "skipped") return "The step was skipped.";
  if (!step.ended_at) return "The step has not ended yet.";
  return side ? `Nothing went through “${side.name}”.` : "The step gave nothing.";
}
