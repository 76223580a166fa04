/** Shapes as React Flow draws them. */

import { type Node, type NodeHandle, Position } from "@xyflow/react";
import type { FlowDocument, Outline, Problem, StepPath } from "../api/drafts";
import type { Positions } from "../api/files";
import type { StepStatus } from "../api/status";
import { idOf, scopeOf } from "../flow/steps";
import { groupBy } from "./grouping";
import { INSET } from "./measures";
import { type Shape, sizeOf, type Socket, socketsOf } from "./shapes";
import { type Start, startsOf } from "./starts";
import type { Wire } from "./wires";

export const SOCKET_SIZE = 12;

export type Face = {
  title: string;
  /** The step's id, unless that is the title, and its type. */
  caption: string;
  category: string;
  problems: Problem[];
  when?: string;
  retries: boolean;
  status?: StepStatus;
  starts: Start[];
  sockets: (Socket & { isWired: boolean })[];
};
export type Card = Node<Face, Shape["kind"]>;

export const SIDES: Record<Socket["role"], Pick<NodeHandle, "type" | "position">> = {
  input: { type: "target", position: Position.Left },
  after: { type: "target", position: Position.Left },
  port: { type: "source", position: Position.Right },
  variable: { type: "source", position: Position.Right },
  "spare-error": { type: "source", position: Position.Bottom },
};

function textOf(value: unknown): string {
  return value === undefined || value === null ? "" : String(value);
}

function handleOf({ id, role, x, y }: Socket): NodeHandle {
  return {
    id,
    ...SIDES[role],
    x: x - SOCKET_SIZE / 2,
    y: y - SOCKET_SIZE / 2,
    width: SOCKET_SIZE,
    height: SOCKET_SIZE,
  };
}

/** Where it may be dragged: a frame grows only to the right and downwards. */
function placeOf(path: StepPath): Partial<Card> {
  if (!scopeOf(path)) return {};
  return {
    parentId: scopeOf(path),
    extent: [
      [INSET.left - 20, INSET.top - 20],
      [Infinity, Infinity],
    ],
  };
}

export function cardsOf(
  document: FlowDocument,
  outline: Outline,
  shapes: Map<StepPath, Shape>,
  wires: Wire[],
  positions: Positions,
): Card[] {
  const problems = groupBy(outline.problems, ({ step, trail }) => step ?? (trail[0] === "triggers" ? "trigger" : ""));
  const wired = new Set(
    wires.flatMap((wire) => [`${wire.source} ${wire.sourceHandle}`, `${wire.target} ${wire.targetHandle}`]),
  );
  return [...shapes.values()].map((shape) => {
    const { path, kind, step } = shape;
    const size = sizeOf(shape, positions);
    const sockets = socketsOf(shape, size);
    const label = textOf(step.label);
    const data: Face = {
      title: label || idOf(path),
      caption: [label && idOf(path), textOf(step.type)].filter(Boolean).join(" · "),
      category: outline.steps[path]?.category ?? "",
      problems: problems.get(path) ?? [],
      when: textOf(step.when),
      retries: Boolean(step.retry),
      starts: kind === "trigger" ? startsOf(document) : [],
      sockets: sockets.map((socket) => ({ ...socket, isWired: wired.has(`${path} ${socket.id}`) })),
    };
    const isStep = kind === "step" || kind === "loop";
    return {
      id: path,
      type: kind,
      position: positions[path] ?? { x: 0, y: 0 },
      ...size,
      measured: size,
      handles: sockets.map(handleOf),
      ...placeOf(path),
      selectable: isStep,
      ariaLabel: isStep ? `Step ${path}` : path,
      data,
    };
  });
}
