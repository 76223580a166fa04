import { Check, X } from "lucide-react";
import { type MouseEvent, useState } from "react";
import { call, inUrl } from "../api/client";
import { Alert } from "../ui/states";
import { useAction } from "../ui/useAction";
import "./question.css";
import { type Asked, refreshWaiting } from "./waiting";

const NAME_KEY = "levada.approver";

/** A step that waits for a person, and the means to answer it. */
export function Question({ question, onAnswered }: { question: Asked; onAnswered: () => void }) {
  const [by, setBy] = useState(() => localStorage.getItem(NAME_KEY) ?? "");
  const [comment, setComment] = useState("");
  const answer = useAction(async (approved: boolean) => {
    const decision = { approved, by: by || null, comment: comment || null };
    await call("POST", `/runs/${question.run_id}/approvals/${inUrl(question.step)}`, decision);
    localStorage.setItem(NAME_KEY, by);
    onAnswered();
    await refreshWaiting();
  });
  // The second half of a double click may land on the next question, which has moved up meanwhile.
  const decide = (approved: boolean) => (event: MouseEvent) => event.detail < 2 && answer.run(approved);
  return (
    <div className="stack" role="group" aria-label={`Question of ${question.step}`}>
      <p className="question-message">{question.message}</p>
      <div className="row question-answer">
        <input
          aria-label="Your name"
          placeholder="Your name (optional)"
          maxLength={200}
          value={by}
          onChange={(event) => setBy(event.target.value)}
        />
        <input
          className="grow"
          aria-label="Comment"
          placeholder="Comment (optional)"
          maxLength={10_000}
          value={comment}
          onChange={(event) => setComment(event.target.value)}
        />
        <button type="button" className="danger" disabled={answer.busy} onClick={decide(false)}>
          <X /> Reject
        </button>
        <button type="button" className="primary" disabled={answer.busy} onClick={decide(true)}>
          <Check /> Approve
        </button>
      </div>
      {answer.error && <Alert>{answer.error}</Alert>}
    </div>
  );
}
