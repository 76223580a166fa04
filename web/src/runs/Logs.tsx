import { useState } from "react";
import { useGet } from "../api/client";
import { Awaiting, Empty } from "../ui/states";

const PAGE = 1000;
const clock = new Intl.DateTimeFormat("en-GB", {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
});

interface Line {
  time: string;
  level: string;
  step: string;
  message: string;
}

export function Logs({ runId, onOpen }: { runId: string; onOpen: (step: string) => void }) {
  const [offset, setOffset] = useState(0);
  const [sought, setSought] = useState("");
  const { data, error } = useGet<{ lines: Line[]; total: number }>(
    `/runs/${runId}/logs?offset=${offset}&limit=${PAGE}`,
    { keepPreviousData: true },
  );
  if (!data) return <Awaiting error={error} />;
  if (!data.total) return <Empty title="Nothing has been logged" />;
  const lines = data.lines.filter(({ level, step, message }) =>
    `${level} ${step} ${message}`.toLowerCase().includes(sought.toLowerCase()),
  );
  return (
    <div className="runs-logs">
      <div className="row">
        <input
          type="search"
          aria-label="Filter these lines"
          placeholder="Filter these lines"
          value={sought}
          onChange={(event) => setSought(event.target.value)}
        />
        <span className="grow" />
        <span className="muted">
          Lines {offset + 1} to {offset + data.lines.length} of {data.total}
        </span>
        {data.total > PAGE && (
          <>
            <button type="button" disabled={!offset} onClick={() => setOffset(offset - PAGE)}>
              Earlier
            </button>
            <button type="button" disabled={offset + PAGE >= data.total} onClick={() => setOffset(offset + PAGE)}>
              Later
            </button>
          </>
        )}
      </div>
      <table aria-label="Log">
        <tbody>
          {lines.map((line, index) => (
            <tr key={index} data-level={line.level}>
              <td>{clock.format(Date.parse(line.time))}</td>
              <td className="runs-level">{line.level}</td>
              <td>
                {line.step && (
                  <button type="button" className="runs-step" onClick={() => onOpen(line.step)}>
                    {line.step}
                  </button>
                )}
              </td>
              <td>{line.message}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {!lines.length && <Empty title="No line matches" />}
    </div>
  );
}
