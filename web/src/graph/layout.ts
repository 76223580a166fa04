/** Where steps go when nobody has placed them. */

import { Graph, layout as arrange } from "@dagrejs/dagre";
import type { FlowDocument, Outline, StepPath } from "../api/drafts";
import type { Positions } from "../api/files";
import { isWithin, scopeOf } from "../flow/steps";
import { type Edge, edgesOf, TRIGGER } from "./edges";
import { axisOf, INSET, type Shape, shapesOf, type Size, sizeOf } from "./shapes";

export const GAP = { x: 80, y: 40 };
/** Steps stand on a grid this fine, so that a dragged one can be lined up again. */
export const GRID = 5;

export function snap(length: number): number {
  return Math.round(length / GRID) * GRID;
}

type Box = Size & { x: number; y: number };
type Link = [source: Shape, target: Shape];

/** Left to right, with each body inside its loop. What is in `positions` stays there. */
export function layout(document: FlowDocument, outline: Outline, positions: Positions = {}): Positions {
  const edges = edgesOf(document, outline);
  return place(shapesOf(document, outline, edges), edges, positions);
}

export function place(shapes: Map<StepPath, Shape>, edges: Edge[], given: Positions): Positions {
  // A step may be called "constructor".
  const positions: Positions = Object.create(null);
  for (const [path, position] of Object.entries(given)) if (shapes.has(path)) positions[path] = position;
  function placeScope(scope: StepPath, members: Shape[], origin: { x: number; y: number }) {
    for (const member of members) placeScope(member.path, member.children, { x: INSET.left, y: INSET.top });
    if (members.every((member) => positions[member.path])) return;
    const links = linksIn(scope, members, shapes, edges);
    if (!members.some((member) => positions[member.path])) {
      const ranked = members.filter((member) => member.kind !== "failure");
      rank(ranked, links, origin, positions);
    }
    fitIn(members, links, origin, positions);
  }
  const top = [...shapes.values()].filter((shape) => scopeOf(shape.path) === "");
  placeScope("", top, { x: 0, y: 0 });
  return { ...positions };
}

/** What waits for what among the members of a scope, in the order of ports. An edge into a body counts for its loop. */
function linksIn(scope: StepPath, members: Shape[], shapes: Map<StepPath, Shape>, edges: Edge[]): Link[] {
  const depth = scope ? scope.split("/").length + 1 : 1;
  const links = edges
    .filter((edge) => scopeOf(edge.source) === scope && isWithin(edge.target, scope))
    .flatMap((edge) => {
      const source = shapes.get(edge.source);
      const target = shapes.get(edge.target.split("/", depth).join("/"));
      if (!source || !target || source === target || target.kind === "failure") return [];
      return [{ link: [source, target] as Link, order: source.ports.indexOf(edge.port) }];
    })
    .sort((one, other) => one.order - other.order)
    .map(({ link }) => link);
  const trigger = shapes.get(TRIGGER);
  if (scope !== "" || !trigger) return links;
  const fed = new Set(links.map(([, target]) => target));
  const roots = members.filter((member) => member !== trigger && member.kind !== "failure" && !fed.has(member));
  return [...links, ...roots.map((root): Link => [trigger, root])];
}

/** Leaves room for the names of ports, which stand outside their shape. */
function marginsOf({ inputs, ports }: Shape): { left: number; right: number } {
  const room = (names: string[]) => Math.min(Math.max(0, ...names.map((name) => name.length * 6 - 20)), 60);
  return { left: room(inputs), right: room(ports) };
}

function rank(members: Shape[], links: Link[], origin: { x: number; y: number }, positions: Positions): void {
  const graph = new Graph().setGraph({ rankdir: "LR", ranksep: GAP.x, nodesep: GAP.y, edgesep: GAP.y });
  // Dagre keeps its nodes in plain objects, so their names must not be the user's.
  const names = new Map(members.map((member, at) => [member, `#${at}`]));
  const nameOf = (member: Shape) => names.get(member) as string;
  for (const member of members) {
    const size = sizeOf(member, positions);
    const { left, right } = marginsOf(member);
    graph.setNode(nameOf(member), { width: left + size.width + right, height: 2 * axisOf(member, size) });
  }
  for (const [source, target] of links) graph.setEdge(nameOf(source), nameOf(target), {});
  arrange(graph, {
    useDynamic: false,
    constraints: branchOrder(links).map(([upper, lower]) => ({ left: nameOf(upper), right: nameOf(lower) })),
  });
  const corners = members.map((member) => {
    const { x, y, width, height } = graph.node(nameOf(member)) as Box;
    return { member, x: x - width / 2 + marginsOf(member).left, y: y - height / 2 };
  });
  const left = Math.min(...corners.map(({ x }) => x));
  const top = Math.min(...corners.map(({ y }) => y));
  for (const { member, x, y } of corners) {
    positions[member.path] = { x: snap(origin.x + x - left), y: snap(origin.y + y - top) };
  }
}

/** Pairs of steps that follow one step and no other: the first belongs above, so that branches do not cross. */
function branchOrder(links: Link[]): Link[] {
  const into = Map.groupBy(links, ([, target]) => target);
  const only = links.filter(([source, target]) => into.get(target)?.every(([other]) => other === source));
  return [...Map.groupBy(only, ([source]) => source).values()].flatMap((group) => {
    const targets = [...new Set(group.map(([, target]) => target))];
    return targets.slice(1).map((target, at): Link => [targets[at] as Shape, target]);
  });
}

/** Puts each unplaced member beside what it is wired to, in the first free place downwards. */
function fitIn(members: Shape[], links: Link[], origin: { x: number; y: number }, positions: Positions): void {
  const boxesOf = (shapes: Shape[]): Box[] =>
    shapes.flatMap((shape) => {
      const position = positions[shape.path];
      return position ? [{ ...position, ...sizeOf(shape, positions) }] : [];
    });
  const waiting = new Set(members.filter((member) => !positions[member.path]));
  function settle(member: Shape) {
    if (!waiting.delete(member)) return;
    const sources = links.filter(([, target]) => target === member).map(([source]) => source);
    sources.forEach(settle);
    const size = sizeOf(member, positions);
    const taken = boxesOf(members);
    const before = boxesOf(sources).sort((one, other) => other.x + other.width - one.x - one.width)[0];
    const after = boxesOf(links.filter(([source]) => source === member).map(([, target]) => target))[0];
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
