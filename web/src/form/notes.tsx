/** The words beside a field. */

import type { Problem } from "../api/drafts";

/** How a message names its step, which a form need not repeat. */
const SUBJECT = /^step "[^"]*"(?: \(\S+\))? (\w)/;

/** Text in which backticks mark code. */
export function Help({ text }: { text: unknown }) {
  if (typeof text !== "string" || !text) return null;
  return (
    <p className="form-help">{text.split("`").map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</p>
  );
}

export function Problems({ problems }: { problems: Problem[] }) {
  return problems.map(({ message, hint, severity }, at) => (
    <p key={at} className="form-problem" data-severity={severity}>
      {message.replace(SUBJECT, (_, first: string) => first.toUpperCase())}
      {hint && `; ${hint}`}
    </p>
  ));
}
