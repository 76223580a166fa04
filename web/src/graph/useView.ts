/** Keeps what matters in sight. */

import { type FitViewOptions, useReactFlow } from "@xyflow/react";
import { type RefObject, useEffect, useEffectEvent, useRef } from "react";
import type { StepPath } from "../api/drafts";
import type { Positions } from "../api/files";
import type { Card } from "./cards";

export const FIT = { padding: { x: "64px", y: "28px" }, maxZoom: 1 } as const;
export const GLIDE = { duration: 200, interpolate: "linear" } as const;
const MARGIN = 24;
/** To the right of a card, for its ports' names and buttons. */
const PORTS_WIDTH = 110;

/** A flow that is wider could not be read if it were shown whole. */
const WIDEST_FIT = 2800;

/** The whole flow, or the start of a long one. */
export function firstFit(cards: Card[]): FitViewOptions {
  const outer = cards.filter((card) => !card.parentId);
  const left = Math.min(...outer.map((card) => card.position.x));
  const within = (width: number) => outer.filter((card) => card.position.x - left < width);
  return within(WIDEST_FIT).length === outer.length ? FIT : { ...FIT, nodes: within(WIDEST_FIT / 2) };
}

/** How far to move a span for it to lie within a length. Its start wins if it cannot. */
function shift(start: number, span: number, length: number): number {
  return Math.max(MARGIN - start, Math.min(0, length - MARGIN - start - span));
}

/** Whether most steps have moved, and not all together, as a new layout moves them. */
function isRearranged(old: Positions, now: Positions): boolean {
  const moves = Object.entries(now).flatMap(([path, { x, y }]) => {
    const was = old[path];
    return was && (was.x !== x || was.y !== y) ? [`${x - was.x} ${y - was.y}`] : [];
  });
  return new Set(moves).size > 1 && moves.length * 2 >= Object.keys(now).length;
}

export function useView(pane: RefObject<HTMLElement | null>, positions: Positions, focus: StepPath | undefined): void {
  const flow = useReactFlow();
  const reveal = useEffectEvent(() => {
    const card = focus && flow.getInternalNode(focus);
    if (!card || !pane.current || pane.current.matches(":active")) return;
    const { x, y, zoom } = flow.getViewport();
    const corner = card.internals.positionAbsolute;
    const right = shift(x + corner.x * zoom, ((card.width ?? 0) + PORTS_WIDTH) * zoom, pane.current.clientWidth);
    const down = shift(y + corner.y * zoom, (card.height ?? 0) * zoom, pane.current.clientHeight);
    if (right || down) void flow.setViewport({ x: x + right, y: y + down, zoom }, GLIDE);
  });
  // An observer reports once at its start too, by when React Flow has the cards of this render.
  useEffect(() => {
    const element = pane.current as HTMLElement;
    let height = element.clientHeight;
    const observer = new ResizeObserver(() => {
      // When a panel opens below, what was in the middle stays in the middle.
      const view = flow.getViewport();
      if (element.clientHeight !== height)
        void flow.setViewport({ ...view, y: view.y + (element.clientHeight - height) / 2 });
      height = element.clientHeight;
      reveal();
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, [flow, pane, focus]);

  const shown = useRef(positions);
  useEffect(() => {
    if (isRearranged(shown.current, positions)) void flow.fitView({ ...FIT, ...GLIDE });
    shown.current = positions;
  }, [flow, positions]);
}
