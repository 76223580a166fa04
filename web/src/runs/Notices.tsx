import { Question } from "../pages/Question";
import { Alert } from "../ui/states";
import { refresh } from "./following";
import type { Run } from "./types";

const MOST_QUESTIONS = 10;

/** What needs a person: a failure, questions, or a server that no longer answers. */
export function Notices({ run, refusal, onOpen }: { run: Run; refusal?: Error; onOpen: (step: string) => void }) {
  const { error, questions } = run;
  return (
    <div className="runs-notices stack">
      {refusal && <Alert>{refusal.message}</Alert>}
      {error && run.status === "failed" && (
        <Alert>
          {error.step && (
            <>
              <button type="button" className="runs-step" onClick={() => onOpen(error.step as string)}>
                {error.step}
              </button>
              {" failed: "}
            </>
          )}
          {error.message} <code className="muted">{error.code}</code>
        </Alert>
      )}
      {questions.slice(0, MOST_QUESTIONS).map((question) => (
        <div key={`${question.run_id}/${question.step}`} className="runs-question">
          <Question question={question} onAnswered={() => void refresh(run.run_id)} />
        </div>
      ))}
      {questions.length > MOST_QUESTIONS && (
        <span className="muted">{questions.length - MOST_QUESTIONS} more questions follow these.</span>
      )}
    </div>
  );
}
