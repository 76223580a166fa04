import { type ReactNode, useEffect } from "react";

/** Names the browser's tab. */
export function Titled({ title, children }: { title: string; children: ReactNode }) {
  useEffect(() => {
    document.title = `${title} · Levada`;
  }, [title]);
  return children;
}
