/** The course of a wire, round the cards that lie between its ends. */

import type { Box } from "./measures";

type Point = { x: number; y: number };

/** A level stretch, measured from the start of its wire. */
export interface Lane {
  left: number;
  right: number;
  y: number;
}

const CLEARANCE = 20;

/** None if nothing is in the way. */
export function laneFor(start: Point, end: Point, boxes: Box[]): Lane | undefined {
  const between = boxes.filter((box) => box.x > start.x && box.x + box.width < end.x);
  const isCrossed = (box: Box, top: number, bottom = top) =>
    box.y - CLEARANCE < bottom && top < box.y + box.height + CLEARANCE;
  if (!between.some((box) => isCrossed(box, Math.min(start.y, end.y), Math.max(start.y, end.y)))) return undefined;
  const beside = between.flatMap((box) => [
    box.y - 2 * CLEARANCE,
    box.y - CLEARANCE,
    box.y + box.height + 2 * CLEARANCE,
  ]);
  const detour = (y: number) => Math.abs(y - start.y) + Math.abs(y - end.y);
  const y = [start.y, end.y, ...new Set(beside)]
    .sort((one, other) => detour(one) - detour(other))
    .find((height) => !between.some((box) => isCrossed(box, height))) as number;
  return {
    left: Math.min(...between.map((box) => box.x)) - start.x,
    right: Math.max(...between.map((box) => box.x + box.width)) - start.x,
    y: y - start.y,
  };
}

function bend(from: Point, to: Point): string {
  const middle = (from.x + to.x) / 2;
  return `C${middle},${from.y} ${middle},${to.y} ${to.x},${to.y}`;
}

/** An SVG path, and the point halfway along its lane. */
export function pathThrough(start: Point, lane: Lane, end: Point): [string, number, number] {
  const y = start.y + lane.y;
  const [entry, exit] = [
    { x: start.x + lane.left, y },
    { x: start.x + lane.right, y },
  ];
  return [`M${start.x},${start.y} ${bend(start, entry)} H${exit.x} ${bend(exit, end)}`, (entry.x + exit.x) / 2, y];
}
