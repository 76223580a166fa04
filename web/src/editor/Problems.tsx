import { CircleX, TriangleAlert } from "lucide-react";
import type { Problem } from "../api/drafts";
import type { Selection } from "../graph/Graph";

/** Folded to one line until it is opened, so that the graph stays still as problems come and go. */
export function Problems(props: { problems: Problem[]; onSelect: (selection: Selection) => void; open?: boolean }) {
  const { problems, onSelect, open } = props;
  const [first] = problems;
  if (!first) return <div className="editor-problems editor-sound muted">No problems</div>;
  return (
    <details className="editor-problems" open={open}>
      <summary className="clipped">
        <strong data-severity={problems.some(({ severity }) => severity === "error") ? "error" : "warning"}>
          {problems.length} {problems.length === 1 ? "problem" : "problems"}
        </strong>
        <span className="muted">{first.message}</span>
      </summary>
      <ul aria-label="Problems">
        {problems.map(({ message, hint, severity, step, line }, at) => (
          <li key={at}>
            <button type="button" onClick={() => onSelect({ steps: step ? [step] : [] })}>
              <span data-severity={severity} role="img" aria-label={severity}>
                {severity === "error" ? <CircleX /> : <TriangleAlert />}
              </span>
              <span className="grow">
                {message} {hint && <span className="muted">— {hint}</span>}
              </span>
              {line && <span className="muted">line {line}</span>}
            </button>
          </li>
        ))}
      </ul>
    </details>
  );
}
