/** A layered layout that knows at what height each wire meets its ends, so that chains are level and branches in order. */

import { groupBy } from "./grouping";
import { type Box, GAP, type Size } from "./measures";

/** The heights are from the top of each end. */
export interface Link<T> {
  source: T;
  sourceY: number;
  target: T;
  targetY: number;
}

/** A member, or the gap that a long wire passes through, which has no size. */
interface Slot extends Box {
  column: number;
  before: Tie[];
  after: Tie[];
}

/** The wire is level when this slot's top is `offset` below the other's. */
interface Tie {
  other: Slot;
  offset: number;
}

const SWEEPS = 3;

function tie(source: Slot, sourceY: number, target: Slot, targetY: number): void {
  target.before.push({ other: source, offset: sourceY - targetY });
  source.after.push({ other: target, offset: targetY - sourceY });
}

/** The length of the longest path to each member. A cycle, which a draft may have, is cut where it is met. */
function depthsOf<T>(members: T[], links: Link<T>[]): Map<T, number> {
  const into = groupBy(links, (link) => link.target);
  const depths = new Map<T, number>();
  function depthOf(member: T): number {
    if (!depths.has(member)) {
      depths.set(member, 0);
      depths.set(member, Math.max(0, ...(into.get(member) ?? []).map((link) => depthOf(link.source) + 1)));
    }
    return depths.get(member) as number;
  }
  members.forEach(depthOf);
  return depths;
}

/** Moves the slots of a column as near as they can be to level with their neighbours on one side. */
function level(column: Slot[], side: "before" | "after"): void {
  const wished = (slot: Slot) => {
    const ties = slot[side];
    return ties.length ? ties.reduce((sum, { other, offset }) => sum + other.y + offset, 0) / ties.length : slot.y;
  };
  for (const slot of column) slot.y = wished(slot);
  // By where the first wire arrives, which for the branches of one step is the order of its ports.
  const rank = (slot: Slot) => slot.y + Math.min(slot.height / 2, GAP.y - 10);
  column.sort((one, other) => rank(one) - rank(other));
  // Slots that would overlap form a block, which stands at the mean of their wishes.
  const blocks: { slots: Slot[]; top: number; height: number }[] = [];
  for (const slot of column) {
    let block = { slots: [slot], top: slot.y, height: slot.height + GAP.y };
    for (let above; (above = blocks.at(-1)) && above.top + above.height > block.top; blocks.pop()) {
      const slots = [...above.slots, ...block.slots];
      const top = (above.top * above.slots.length + (block.top - above.height) * block.slots.length) / slots.length;
      block = { slots, top, height: above.height + block.height };
    }
    blocks.push(block);
  }
  for (const { slots, top } of blocks) slots.reduce((y, slot) => (slot.y = y) + slot.height + GAP.y, top);
}

/** The top left corner of each member, from 0, 0. */
export function inColumns<T>(sizes: Map<T, Size>, links: Link<T>[]): Map<T, { x: number; y: number }> {
  const depths = depthsOf([...sizes.keys()], links);
  const columns: Slot[][] = [];
  function slotIn(column: number, size: Size): Slot {
    const slot = { ...size, x: 0, y: 0, column, before: [], after: [] };
    (columns[column] ??= []).push(slot);
    return slot;
  }
  const slots = new Map([...sizes].map(([member, size]) => [member, slotIn(depths.get(member) as number, size)]));
  // The long wires of one port run together, so the gaps do not multiply.
  const gaps = new Map<Slot, Map<number, Slot>>();
  for (const link of links) {
    let [last, y] = [slots.get(link.source) as Slot, link.sourceY];
    const target = slots.get(link.target) as Slot;
    while (last.column + 1 < target.column) {
      const onward = gaps.get(last) ?? new Map<number, Slot>();
      const gap = onward.get(y) ?? slotIn(last.column + 1, { width: 0, height: 0 });
      if (!onward.has(y)) tie(last, y, gap, 0);
      gaps.set(last, onward.set(y, gap));
      [last, y] = [gap, 0];
    }
    if (last.column < target.column) tie(last, y, target, link.targetY);
  }
  const filled = columns.filter(Boolean);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    if (sweep) for (const column of filled.toReversed()) level(column, "after");
    for (const column of filled) level(column, "before");
  }
  let x = 0;
  for (const column of filled) {
    for (const slot of column) slot.x = x;
    x += Math.max(...column.map((slot) => slot.width)) + GAP.x;
  }
  const top = Math.min(...[...slots.values()].map((slot) => slot.y));
  return new Map([...slots].map(([member, slot]) => [member, { x: slot.x, y: slot.y - top }]));
}
