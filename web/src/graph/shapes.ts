/** What is drawn for each step, and its measures. They are computed, so nothing waits for the browser to measure. */

import type { FlowDocument, Outline, StepDocument, StepPath } from "../api/drafts";
import type { Positions } from "../api/files";
import { allSteps, ON_FAILURE, scopeOf, stepsIn } from "../flow/steps";
import { type Edge, TRIGGER, variableOf } from "./edges";
import { startsOf } from "./starts";

export const CARD = { width: 200, height: 60 };
/** Between a frame's border and the steps within. */
export const INSET = { left: 100, top: 80, right: 70, bottom: 30 };
const FRAME = { width: 260, height: 130, header: 50 };
const PORT_PITCH = 30;
const START_HEIGHT = 40;

export interface Size {
  width: number;
  height: number;
}

export interface Shape {
  path: StepPath;
  kind: "trigger" | "step" | "loop" | "failure";
  step: StepDocument;
  inputs: string[];
  /** `error` is among them only once something takes it. */
  ports: string[];
  /** The name under which the steps within a frame see what starts them. */
  variable?: string;
  /** A frame grows beyond it, to hold its steps. */
  least: Size;
  children: Shape[];
}

/** A point of a shape where wires meet it. */
export interface Socket {
  id: string;
  role: "input" | "after" | "port" | "spare-error" | "variable";
  name: string;
  x: number;
  y: number;
}

function stepShape(path: StepPath, step: StepDocument, outline: Outline, into: Edge[], outOf: Edge[]): Shape {
  const known = outline.steps[path];
  const declared = known?.takes_many ? [] : (known?.inputs.map((input) => input.name) ?? []);
  const inputs = [...new Set([...declared, ...into.map((edge) => edge.input).filter(Boolean)])];
  const offered = known?.ports.filter((port) => port !== "error") ?? ["out"];
  const ports = [...new Set([...offered, ...outOf.map((edge) => edge.port)])];
  const isLoop = known?.takes_body || step.steps !== undefined;
  const base = isLoop ? FRAME : CARD;
  return {
    path,
    kind: isLoop ? "loop" : "step",
    step,
    inputs: inputs.length ? inputs : ["in"],
    ports,
    variable: isLoop ? variableOf(step) : undefined,
    least: { width: base.width, height: Math.max(base.height, PORT_PITCH * Math.max(inputs.length, ports.length)) },
    children: [],
  };
}

/** By path, each frame before what it holds. */
export function shapesOf(document: FlowDocument, outline: Outline, edges: Edge[]): Map<StepPath, Shape> {
  const bare = () => ({ step: {}, inputs: [], ports: [], children: [] });
  const height = CARD.height + START_HEIGHT * (startsOf(document).length - 1);
  const shapes = new Map<StepPath, Shape>();
  shapes.set(TRIGGER, { ...bare(), path: TRIGGER, kind: "trigger", ports: ["out"], least: { ...CARD, height } });
  if (Object.keys(stepsIn(document, ON_FAILURE)).length) {
    shapes.set(ON_FAILURE, { ...bare(), path: ON_FAILURE, kind: "failure", variable: TRIGGER, least: FRAME });
  }
  const into = Map.groupBy(edges, (edge) => edge.target);
  const outOf = Map.groupBy(edges, (edge) => edge.source);
  for (const [path, step] of allSteps(document)) {
    const shape = stepShape(path, step, outline, into.get(path) ?? [], outOf.get(path) ?? []);
    shapes.set(path, shape);
    shapes.get(scopeOf(path))?.children.push(shape);
  }
  return shapes;
}

export function sizeOf(shape: Shape, positions: Positions): Size {
  let { width, height } = shape.least;
  for (const child of shape.children) {
    const { x, y } = positions[child.path] ?? { x: INSET.left, y: INSET.top };
    const size = sizeOf(child, positions);
    width = Math.max(width, x + size.width + INSET.right);
    height = Math.max(height, y + size.height + INSET.bottom);
  }
  return { width, height };
}

/** The height at which wires pass through a shape. */
export function axisOf(shape: Shape, { height }: Size): number {
  return (height + (shape.variable ? FRAME.header : 0)) / 2;
}

export function socketsOf(shape: Shape, size: Size): Socket[] {
  const axis = axisOf(shape, size);
  const spread = (at: number, all: string[]) => axis + (at - (all.length - 1) / 2) * PORT_PITCH;
  const sockets: Socket[] = [
    ...shape.inputs.map((name, at, all) => ({ id: `in:${name}`, role: "input", name, x: 0, y: spread(at, all) })),
    ...shape.ports.map((name, at, all) => ({
      id: `out:${name}`,
      role: "port",
      name,
      x: size.width,
      y: spread(at, all),
    })),
  ] as Socket[];
  if (shape.variable) sockets.push({ id: "variable", role: "variable", name: shape.variable, x: 64, y: axis });
  if (shape.kind === "trigger" || shape.kind === "failure") return sockets;
  sockets.push({ id: "after", role: "after", name: "after", x: 30, y: 0 });
  if (!shape.ports.includes("error")) {
    sockets.push({ id: "out:error", role: "spare-error", name: "error", x: size.width - 30, y: size.height });
  }
  return sockets;
}
