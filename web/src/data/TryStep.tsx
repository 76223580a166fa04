import { FlaskConical } from "lucide-react";
import { useId, useState } from "react";
import useSWR from "swr";
import { call } from "../api/client";
import type { Draft, StepPath } from "../api/drafts";
import { parse } from "../api/json";
import type { Tried } from "../api/steps";
import { Dialog } from "../ui/Dialog";
import { Alert } from "../ui/states";
import { TriedView } from "./TriedView";

interface Props {
  draft: Draft;
  path: StepPath;
  runId?: string | null;
}

export function TryStep(props: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" title="Run this step alone, without writing anything" onClick={() => setOpen(true)}>
        <FlaskConical /> Try step
      </button>
      {isOpen && (
        <Dialog title={`Try ${props.path}`} onClose={() => setOpen(false)}>
          <Trial {...props} />
        </Dialog>
      )}
    </>
  );
}

/** It tries at once, and again on request. */
function Trial({ draft, path, runId }: Props) {
  const [usesRun, setUsesRun] = useState(!!runId);
  const [input, setInput] = useState("");
  const [turn, setTurn] = useState(0);
  const { data, error, isLoading } = useSWR<Tried, Error>(
    [useId(), turn],
    async () => {
      const given = usesRun ? { run_id: runId } : { input: inputFrom(input) };
      return call<Tried>("POST", "/drafts/try", { ...draft, step: path, ...given });
    },
    { revalidateOnFocus: false, revalidateOnReconnect: false, shouldRetryOnError: false },
  );
  return (
    <div className="stack data-trial">
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault();
          setTurn(turn + 1);
        }}
      >
        {runId && (
          <label className="row">
            <input type="checkbox" checked={usesRun} onChange={({ target }) => setUsesRun(target.checked)} />
            Use the run’s data
          </label>
        )}
        <input
          className="grow"
          aria-label="The flow’s input, as JSON"
          placeholder="The flow’s input, as JSON"
          disabled={usesRun}
          value={input}
          onChange={({ target }) => setInput(target.value)}
        />
        <button className="primary" disabled={isLoading}>
          Try again
        </button>
      </form>
      {error ? (
        <Alert>{error.message}</Alert>
      ) : data ? (
        <TriedView tried={data} path={path} />
      ) : (
        <div className="empty">Trying…</div>
      )}
    </div>
  );
}

function inputFrom(text: string) {
  try {
    return text.trim() ? parse(text) : null;
  } catch {
    throw new Error('The input is not JSON. Write it like {"name": "Ana"}.');
  }
}
