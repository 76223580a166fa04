/** Keeps what matters in sight. */

import { useReactFlow, type Viewport } from "@xyflow/react";
import { type RefObject, useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import type { StepPath } from "../api/drafts";
import type { Positions } from "../api/files";
import type { Card } from "./cards";
import type { Box } from "./measures";

const MARGIN = 20;
/** To the right of a card, for its ports' buttons. */
const PORTS_WIDTH = 40;
/** Titles cannot be read any smaller. */
const LEAST_ZOOM = 0.7;

/** The whole flow if it can be read so, or else its start. */
function overview(cards: Card[], { clientWidth, clientHeight }: HTMLElement): Viewport {
  const boxes = cards
    .filter((card) => !card.parentId)
    .map(({ position, width = 0, height = 0 }) => ({ ...position, width, height }));
  const left = Math.min(...boxes.map((box) => box.x));
  const top = Math.min(...boxes.map((box) => box.y));
  const width = Math.max(...boxes.map((box) => box.x + box.width)) + PORTS_WIDTH - left;
  const height = Math.max(...boxes.map((box) => box.y + box.height)) - top;
  const fitting = Math.min(1, (clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height);
  const zoom = Math.max(LEAST_ZOOM, fitting);
  const x = Math.max(MARGIN, (clientWidth - width * zoom) / 2) - left * zoom;
  const y = Math.max(MARGIN, (clientHeight - height * zoom) / 2) - top * zoom;
  const first = boxes.find((box) => box.x === left) as Box;
  return { x, y: y + shift(y + first.y * zoom, first.height * zoom, clientHeight), zoom };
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

/**
 * Gives the view to open with, once the pane has a size. The view jumps and never glides, since a wire that is begun
 * during a glide throws it far off.
 */
export function useView(
  paneRef: RefObject<HTMLElement | null>,
  cards: Card[],
  positions: Positions,
  focus: StepPath | undefined,
): Viewport | undefined {
  const flow = useReactFlow();
  const [opening, setOpening] = useState<Viewport>();
  useLayoutEffect(() => {
    if (paneRef.current && !opening) setOpening(overview(cards, paneRef.current));
  }, [paneRef, cards, opening]);

  const reveal = useEffectEvent(() => {
    const card = focus && flow.getInternalNode(focus);
    if (!card || !paneRef.current || paneRef.current.matches(":active")) return;
    const { x, y, zoom } = flow.getViewport();
    const corner = card.internals.positionAbsolute;
    const right = shift(x + corner.x * zoom, ((card.width ?? 0) + PORTS_WIDTH) * zoom, paneRef.current.clientWidth);
    const down = shift(y + corner.y * zoom, (card.height ?? 0) * zoom, paneRef.current.clientHeight);
    if (right || down) void flow.setViewport({ x: x + right, y: y + down, zoom });
  });
  const heightRef = useRef<number>(undefined);
  // When a panel opens below, what was in the middle stays in the middle, and a flow that fits stays whole.
  const recentre = useEffectEvent((height: number) => {
    const change = height - (heightRef.current ?? height);
    heightRef.current = height;
    if (!change) return;
    const { x, y, zoom } = flow.getViewport();
    const all = flow.getNodesBounds(cards.map((card) => card.id));
    const [middle, span] = [y + change / 2, all.height * zoom];
    void flow.setViewport({ x, y: middle + (span < height ? shift(middle + all.y * zoom, span, height) : 0), zoom });
  });
  // An observer reports once at its start too, by when React Flow has the cards of this render.
  useEffect(() => {
    const element = paneRef.current as HTMLElement;
    const observer = new ResizeObserver(() => {
      recentre(element.clientHeight);
      reveal();
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, [paneRef, focus]);

  const shown = useRef(positions);
  useEffect(() => {
    if (shown.current !== positions && isRearranged(shown.current, positions))
      void flow.setViewport(overview(cards, paneRef.current as HTMLElement));
    shown.current = positions;
  }, [flow, paneRef, cards, positions]);
  return opening;
}
