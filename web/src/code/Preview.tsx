import { useEffect, useState } from "react";
import { askPreview, type Preview as Answer } from "./asking";
import type { Scope } from "./scope";

const PAUSE_IN_TYPING = 200;

interface Props {
  scope: Scope;
  names: string[];
  source: string;
  isTemplate: boolean;
}

/** What the text would come to. The last answer stays until the next is there, so that it does not flicker. */
export function Preview({ scope: { draft, path, runId }, names, source, isTemplate }: Props) {
  const [answer, setAnswer] = useState<Answer>();
  // Callers may make these anew at each render.
  const { file, document } = draft;
  const ownNames = names.join(" ");

  useEffect(() => {
    const request = new AbortController();
    const scope = { draft: { file, document }, path, runId };
    const ask = () =>
      askPreview(scope, ownNames.split(" ").filter(Boolean), source, isTemplate, request.signal).then(
        setAnswer,
        ({ message }: Error) =>
          request.signal.aborted || setAnswer({ kind: "unknown", text: message, type: null, run_id: null }),
      );
    const timer = setTimeout(() => void ask(), PAUSE_IN_TYPING);
    return () => {
      clearTimeout(timer);
      request.abort();
    };
  }, [file, document, path, runId, ownNames, source, isTemplate]);

  if (!answer) return null;
  return (
    <output className="code-preview" aria-label="Preview" data-kind={answer.kind}>
      <span className="code-preview-text">{answer.text}</span>
      {answer.type && <span className="muted">{answer.type}</span>}
    </output>
  );
}
