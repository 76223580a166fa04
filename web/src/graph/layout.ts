/** Where steps go when nobody has placed them. */

import type { FlowDocument, Outline, StepPath } from "../api/drafts";
import type { Positions } from "../api/files";
import { isWithin, scopeOf } from "../flow/steps";
import { inColumns, type Link } from "./columns";
import { edgesOf } from "./edges";
import { type Box, CARD, GAP, INSET, snap } from "./measures";
import { boxesOf, type Shape, shapesOf, sizeOf, socketAt } from "./shapes";
import { type Wire, wiresOf } from "./wires";

/** Left to right, with each body inside its loop. What is in `positions` stays, unless a frame grows over it. */
export function layout(document: FlowDocument, outline: Outline, positions: Positions = {}): Positions {
  const edges = edgesOf(document, outline);
  const shapes = shapesOf(document, outline, edges);
  return place(shapes, wiresOf(shapes, edges), positions);
}

export function place(shapes: Map<StepPath, Shape>, wires: Wire[], given: Positions): Positions {
  // A step may be called "constructor".
  const positions: Positions = Object.create(null);
  for (const [path, position] of Object.entries(given)) if (shapes.has(path)) positions[path] = position;
  function placeScope(scope: StepPath, members: Shape[], origin: { x: number; y: number }) {
    for (const member of members) placeScope(member.path, member.children, { x: INSET.left, y: INSET.top });
    makeRoom(members, positions);
    if (members.every((member) => positions[member.path])) return;
    const links = linksIn(scope, shapes, wires, positions);
    if (!members.some((member) => positions[member.path])) {
      const ranked = members.filter((member) => member.kind !== "failure");
      const sizes = new Map(ranked.map((member) => [member, sizeOf(member, positions)]));
      for (const [{ path }, { x, y }] of inColumns(sizes, links))
        positions[path] = { x: snap(origin.x + x), y: snap(origin.y + y) };
    }
    fitIn(members, links, origin, positions);
  }
  const top = [...shapes.values()].filter((shape) => scopeOf(shape.path) === "");
  placeScope("", top, { x: 0, y: 0 });
  return { ...positions };
}

/** What waits for what among the members of a scope. A wire into a body counts for its loop. */
function linksIn(scope: StepPath, shapes: Map<StepPath, Shape>, wires: Wire[], positions: Positions): Link<Shape>[] {
  const depth = scope ? scope.split("/").length + 1 : 1;
  return wires.flatMap((wire) => {
    if (wire.data?.isImplied || scopeOf(wire.source) !== scope || !isWithin(wire.target, scope)) return [];
    const source = shapes.get(wire.source);
    const target = shapes.get(wire.target.split("/", depth).join("/"));
    if (!source || !target || source === target || target.kind === "failure") return [];
    const targetY = target.path === wire.target ? socketAt(target, wire.targetHandle, positions).y : CARD.height / 2;
    return { source, sourceY: socketAt(source, wire.sourceHandle, positions).y, target, targetY };
  });
}

/** Where a frame has grown over a member, moves that and all beyond it to the right, or else down. */
function makeRoom(members: Shape[], positions: Positions): void {
  for (const frame of members.filter((member) => member.children.length)) {
    for (const member of members) {
      const [box, other] = boxesOf([frame, member], positions);
      if (!box || !other || other.x + other.width <= box.x || other.y + other.height <= box.y) continue;
      const depth = { x: box.x + box.width - other.x, y: box.y + box.height - other.y };
      if (depth.x <= 0 || depth.y <= 0) continue;
      const axis = other.x >= box.x + frame.least.width ? "x" : "y";
      if (other[axis] <= box[axis]) continue;
      for (const { path } of members) {
        const at = positions[path];
        if (at && at[axis] >= other[axis]) positions[path] = { ...at, [axis]: at[axis] + depth[axis] + GAP[axis] };
      }
    }
  }
}

/** Puts each unplaced member beside what it is wired to, in the first free place downwards. */
function fitIn(members: Shape[], links: Link<Shape>[], origin: { x: number; y: number }, positions: Positions): void {
  const waiting = new Set(members.filter((member) => !positions[member.path]));
  function settle(member: Shape) {
    if (!waiting.delete(member)) return;
    const sources = links.filter(({ target }) => target === member).map(({ source }) => source);
    sources.forEach(settle);
    const size = sizeOf(member, positions);
    const taken = boxesOf(members, positions);
    const before = boxesOf(sources, positions).sort((one, other) => other.x + other.width - one.x - one.width)[0];
    const after = boxesOf(
      links.filter(({ source }) => source === member).map(({ target }) => target),
      positions,
    )[0];
    let wanted = { ...origin, y: Math.max(origin.y, ...taken.map((box) => box.y + box.height + GAP.y)) };
    if (before) wanted = { x: before.x + before.width + GAP.x, y: before.y };
    else if (after && member.kind === "trigger") wanted = { x: after.x - size.width - GAP.x, y: after.y };
    positions[member.path] = freePlace({ ...wanted, ...size }, taken);
  }
  members.forEach(settle);
}

export function freePlace(wanted: Box, taken: Box[]): { x: number; y: number } {
  let { y } = wanted;
  for (const box of taken.toSorted((one, other) => one.y - other.y)) {
    const sharesColumn = box.x < wanted.x + wanted.width && wanted.x < box.x + box.width;
    if (sharesColumn && box.y < y + wanted.height && y < box.y + box.height) y = box.y + box.height + GAP.y;
  }
  return { x: wanted.x, y };
}
