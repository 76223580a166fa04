/** Lengths on the canvas. They are multiples of the grid, so that a dragged step can be lined up again. */

export const GRID = 5;
export const CARD = { width: 160, height: 60 };
export const FRAME = { width: 260, height: 150 };
/** Between a frame's border and the steps within. */
export const INSET = { left: 110, top: 85, right: 50, bottom: 30 };
export const GAP = { x: 45, y: 40 };
/** Of the rows under a heading, for named inputs and ports. */
export const ROW_HEIGHT = 25;

export interface Size {
  width: number;
  height: number;
}

export type Box = Size & { x: number; y: number };

export function snap(length: number): number {
  return Math.round(length / GRID) * GRID;
}
