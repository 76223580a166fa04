import { type KeyboardEvent, type PointerEvent, type ReactNode, useRef, useState } from "react";

/** In percent of the parent's height. */
const SHARE = { least: 15, first: 42, most: 80 };
const KEYS: Record<string, number> = { ArrowUp: 5, ArrowDown: -5 };

/** A panel at the foot of a column. Its top edge is moved by dragging or with the arrow keys. */
export function Drawer({ label, children }: { label: string; children: ReactNode }) {
  const drawer = useRef<HTMLDivElement>(null);
  const [share, setShare] = useState(SHARE.first);
  const resize = (wanted: number) => setShare(Math.min(SHARE.most, Math.max(SHARE.least, wanted)));
  function drag(event: PointerEvent) {
    const column = drawer.current?.parentElement?.getBoundingClientRect();
    if (column && event.currentTarget.hasPointerCapture(event.pointerId))
      resize((100 * (column.bottom - event.clientY)) / column.height);
  }
  function press(event: KeyboardEvent) {
    const step = KEYS[event.key];
    if (!step) return;
    event.preventDefault();
    event.stopPropagation();
    resize(share + step);
  }
  return (
    <div ref={drawer} className="drawer" style={{ height: `${share}%` }}>
      <div
        role="separator"
        tabIndex={0}
        aria-label={label}
        aria-valuemin={SHARE.least}
        aria-valuemax={SHARE.most}
        aria-valuenow={Math.round(share)}
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={drag}
        onKeyDown={press}
      />
      {children}
    </div>
  );
}
