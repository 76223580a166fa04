/** Edges as React Flow draws them. */

import type { Edge as FlowEdge } from "@xyflow/react";
import type { StepPath } from "../api/drafts";
import type { Positions } from "../api/files";
import { isWithin, ON_FAILURE, pathIn, scopeOf } from "../flow/steps";
import { type Edge, keyOf, TRIGGER } from "./edges";
import { groupBy } from "./grouping";
import { type Lane, laneFor } from "./routes";
import { boxesOf, type Shape, socketAt } from "./shapes";

/** One without an edge only shows that a step waits for nothing. */
export type Wire = FlowEdge<{ edge?: Edge; isImplied?: boolean; lane?: Lane }, "wire">;

type Shapes = Map<StepPath, Shape>;

function startOf({ source, port, target }: Pick<Edge, "source" | "port" | "target">, shapes: Shapes) {
  if (source === TRIGGER && isWithin(target, ON_FAILURE)) return { source: ON_FAILURE, sourceHandle: "variable" };
  return shapes.has(source)
    ? { source, sourceHandle: `out:${port}` }
    : { source: scopeOf(source), sourceHandle: "variable" };
}

/** The step and port that a handle stands for, as an edge names them. */
export function sourceAt(shape: Shape, handle: string): { source: StepPath; port: string } {
  if (handle !== "variable") return { source: shape.path, port: handle.slice("out:".length) };
  return { source: shape.kind === "failure" ? TRIGGER : pathIn(shape.path, shape.variable ?? ""), port: "out" };
}

/** Whether other edges lead the same way, so that this one would only add clutter. */
function isImplied(edge: Edge, into: Map<StepPath, Edge[]>): boolean {
  const reached = new Set([edge.target]);
  for (const path of reached) {
    for (const { source } of into.get(path) ?? []) {
      if (source !== edge.source) reached.add(source);
      else if (path !== edge.target) return true;
    }
    if (!isWithin(edge.source, scopeOf(path))) reached.add(scopeOf(path));
  }
  return false;
}

function describe({ source, port, target, input, kind }: Edge): string {
  const start = port === "out" ? source : `${source}.${port}`;
  if (kind !== "data") return `${target} ${kind === "after" ? "runs after" : "reads"} ${start}`;
  return `From ${start} to ${input === "in" ? target : `${target}.${input}`}`;
}

export function wiresOf(shapes: Shapes, edges: Edge[]): Wire[] {
  const into = groupBy(edges, (edge) => edge.target);
  const inputOf = (path: StepPath, name = "") =>
    name || shapes.get(path)?.inputs.includes("in") ? `in:${name || "in"}` : "after";
  const wires = edges.map((edge): Wire => {
    const isBesideData = edge.kind === "after" && into.get(edge.target)?.some((other) => other.input);
    return {
      id: keyOf(edge),
      type: "wire",
      ...startOf(edge, shapes),
      target: edge.target,
      targetHandle: isBesideData ? "after" : inputOf(edge.target, edge.input),
      ariaLabel: describe(edge),
      data: { edge, isImplied: edge.kind === "reads" && !edge.input && isImplied(edge, into) },
    };
  });
  for (const { path: target, inputs } of shapes.values()) {
    const scope = scopeOf(target);
    const isFed = into.get(target)?.some((edge) => edge.input || scopeOf(edge.source) === scope);
    if (isFed || !inputs.length) continue;
    const start = scope ? { source: scope, sourceHandle: "variable" } : { source: TRIGGER, sourceHandle: "out:out" };
    const inert = { selectable: false, focusable: false, domAttributes: { "aria-hidden": true } };
    wires.push({ id: target, type: "wire", ...start, target, targetHandle: inputOf(target), data: {}, ...inert });
  }
  return wires;
}

/** With a lane for each wire that would pass behind a card of its scope. */
export function routed(wires: Wire[], shapes: Shapes, positions: Positions): Wire[] {
  const scopes = groupBy(shapes.values(), (shape) => scopeOf(shape.path));
  const boxes = new Map([...scopes].map(([scope, members]) => [scope, boxesOf(members, positions)]));
  function pointOf(path: StepPath, handle: string | null | undefined) {
    const [corner, socket] = [positions[path], socketAt(shapes.get(path) as Shape, handle, positions)];
    return { x: (corner?.x ?? 0) + socket.x, y: (corner?.y ?? 0) + socket.y };
  }
  return wires.map((wire) => {
    const scope = scopeOf(wire.target);
    const isFromFrame = wire.source === scope;
    if (!shapes.has(wire.source) || (!isFromFrame && scopeOf(wire.source) !== scope)) return wire;
    const start = isFromFrame
      ? socketAt(shapes.get(scope) as Shape, wire.sourceHandle, positions)
      : pointOf(wire.source, wire.sourceHandle);
    const lane = laneFor(start, pointOf(wire.target, wire.targetHandle), boxes.get(scope) ?? []);
    return lane ? { ...wire, data: { ...wire.data, lane } } : wire;
  });
}
