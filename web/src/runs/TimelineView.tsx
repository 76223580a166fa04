import { Empty } from "../ui/states";
import { Status } from "../ui/Status";
import { duration } from "../ui/times";
import type { Attempt, Run, Span, Timeline } from "./types";
import { useEndOrNow } from "./useEndOrNow";

const MARKS = [0, 0.25, 0.5, 0.75];

export function TimelineView(props: { run: Run; timeline: Timeline; onOpen: (step: string) => void }) {
  const { spans, left_out, ended_at } = props.timeline;
  const start = Date.parse(props.run.started_at);
  const end = Math.max(useEndOrNow(ended_at), start + 1, ...spans.flatMap(latestOf));
  if (!spans.length) return <Empty title={ended_at ? "No step ran" : "No step has begun yet"} />;
  return (
    <table className="runs-timeline">
      <thead>
        <tr>
          <th>Step</th>
          <th>Attempts</th>
          <th>Took</th>
          <th aria-label="When">
            <div className="runs-axis" aria-hidden>
              {MARKS.map((mark) => (
                <span key={mark}>{mark ? duration(mark * (end - start)) : "0"}</span>
              ))}
            </div>
          </th>
        </tr>
      </thead>
      <tbody>
        {spans.map((span) => (
          <Row key={span.step} span={span} start={start} end={end} onOpen={props.onOpen} />
        ))}
      </tbody>
      {left_out > 0 && (
        <caption className="muted">{left_out.toLocaleString("en")} more steps ran in loops, and are not shown.</caption>
      )}
    </table>
  );
}

function latestOf({ attempts }: Span): number[] {
  return attempts.slice(-1).map((last) => Date.parse(last.ended_at ?? last.started_at));
}

function Row({ span, start, end, onOpen }: { span: Span; start: number; end: number; onOpen: (step: string) => void }) {
  const lengthOf = (attempt: Attempt) =>
    (attempt.ended_at ? Date.parse(attempt.ended_at) : end) - Date.parse(attempt.started_at);
  const share = (ms: number) => `${(100 * ms) / (end - start)}%`;
  const attempts = span.attempts.filter((attempt) => attempt.status !== "skipped");
  const first = span.attempt_count - attempts.length + 1;
  const depth = Math.floor(span.step.split("/").length / 2);
  return (
    <tr>
      <td>
        <span className="row" style={{ paddingLeft: depth * 16 }}>
          <Status status={span.status} bare />
          <button type="button" className="runs-step" title={span.step} onClick={() => onOpen(span.step)}>
            {span.step}
          </button>
        </span>
      </td>
      <td>{attempts.length > 0 && span.attempt_count}</td>
      <td>{attempts.length ? duration(attempts.reduce((sum, attempt) => sum + lengthOf(attempt), 0)) : "skipped"}</td>
      <td>
        <div className="runs-track">
          {attempts.map((attempt, index) => (
            <span
              key={index}
              role="img"
              title={`Attempt ${first + index}: ${attempt.status}, ${duration(lengthOf(attempt))}`}
              data-status={attempt.status}
              style={{ left: share(Date.parse(attempt.started_at) - start), width: share(lengthOf(attempt)) }}
            />
          ))}
        </div>
      </td>
    </tr>
  );
}
