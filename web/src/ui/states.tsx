/** What stands in the place of content that is missing, late or refused. */

import type { ReactNode } from "react";

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Alert({ children }: { children: ReactNode }) {
  return (
    <div className="alert" role="alert">
      {children}
    </div>
  );
}

export function Awaiting({ error }: { error?: Error }) {
  return <div className="empty">{error ? <Alert>{error.message}</Alert> : "Loading…"}</div>;
}
