import { RotateCw } from "lucide-react";
import { type FormEvent, useState } from "react";
import { call } from "../api/client";
import { Dialog } from "../ui/Dialog";
import { Alert } from "../ui/states";
import { useAction } from "../ui/useAction";
import { refresh } from "./following";
import type { Run } from "./types";

export function Resume({ run }: { run: Run }) {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <button type="button" onClick={() => setAsking(true)}>
        <RotateCw /> Resume…
      </button>
      {isAsking && <ResumeDialog run={run} onClose={() => setAsking(false)} />}
    </>
  );
}

function ResumeDialog({ run, onClose }: { run: Run; onClose: () => void }) {
  const resume = useAction(async (answers: FormData) => {
    const wish = { latest: answers.get("flow") === "latest", verdict: answers.get("verdict") };
    await call("POST", `/runs/${run.run_id}/resume`, wish);
    await refresh(run.run_id);
    onClose();
  });
  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    resume.run(new FormData(event.currentTarget));
  }
  return (
    <Dialog title="Resume the run" onClose={onClose}>
      <form className="stack" onSubmit={submit}>
        <fieldset className="runs-choices">
          <legend>Go on with the flow</legend>
          <Choice name="flow" value="same" title="As it was" isDefault>
            Steps that have finished are not run again.
          </Choice>
          <Choice name="flow" value="latest" title="As it is saved now">
            Changed steps, and those after them, run again. A finished write is never repeated.
          </Choice>
        </fieldset>
        {run.error?.code === "outcome_unknown" && (
          <fieldset className="runs-choices">
            <legend>The run stopped during a write. Find out whether it happened</legend>
            <Choice name="verdict" value="repeat" title="It did not: repeat it">
              If it did happen, it will have happened twice.
            </Choice>
            <Choice name="verdict" value="assume_done" title="It did: go on after it">
              Its result is taken to be null.
            </Choice>
          </fieldset>
        )}
        {resume.error && <Alert>{resume.error}</Alert>}
        <footer className="row runs-actions">
          <button type="submit" className="primary" disabled={resume.busy}>
            Resume
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

function Choice(props: { name: string; value: string; title: string; isDefault?: boolean; children: string }) {
  return (
    <label>
      <input type="radio" required name={props.name} value={props.value} defaultChecked={props.isDefault} />
      <span>{props.title}</span>
      <small className="muted">{props.children}</small>
    </label>
  );
}
