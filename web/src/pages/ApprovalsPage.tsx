import { useState } from "react";
import { Link } from "wouter";
import { useGet } from "../api/client";
import { links } from "../links";
import { Awaiting, Empty } from "../ui/states";
import { Moment } from "../ui/times";
import { toast } from "../ui/toast";
import { type ListedRun, LIVE } from "./listed";
import "./pages.css";
import { Question } from "./Question";
import { type Asked, counted, useWaiting } from "./waiting";

const SHOWN_AT_ONCE = 20;

export function ApprovalsPage() {
  const [most, setMost] = useState(SHOWN_AT_ONCE);
  const { data: questions, error } = useWaiting(LIVE.refreshInterval, most);
  return (
    <div className="page">
      <h1>Approvals</h1>
      {!questions && <Awaiting error={error} />}
      {questions?.length === 0 && (
        <div className="card">
          <Empty title="Nothing waits for you">When a step asks a person, its question comes here.</Empty>
        </div>
      )}
      {questions?.slice(0, most).map((question) => (
        <Approval key={`${question.run_id}/${question.step}`} question={question} />
      ))}
      {questions && questions.length > most && (
        <button type="button" onClick={() => setMost(most + SHOWN_AT_ONCE)}>
          Show more ({counted(questions.length - most)} left)
        </button>
      )}
    </div>
  );
}

function Approval({ question }: { question: Asked }) {
  const { data: run } = useGet<ListedRun>(`/runs/${question.run_id}?output=false`, { revalidateOnFocus: false });
  return (
    <article className="card stack pages-approval">
      <header className="row">
        <h2 className="clipped">{run?.flow ?? "…"}</h2>
        <code className="muted grow clipped">{question.step}</code>
        {run && (
          <span className="muted">
            Started <Moment at={run.started_at} />
          </span>
        )}
        <Link href={links.run(question.run_id)}>Open the run</Link>
      </header>
      <Question question={question} onAnswered={() => toast("Your answer is recorded.")} />
    </article>
  );
}
