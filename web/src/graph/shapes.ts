/** What is drawn for each step, and its measures. They are computed, so nothing waits for the browser to measure. */

import type { FlowDocument, Outline, StepDocument, StepPath } from "../api/drafts";
import type { Positions } from "../api/files";
import { allSteps, ON_FAILURE, scopeOf, stepsIn } from "../flow/steps";
import { type Edge, TRIGGER, variableOf } from "./edges";
import { groupBy } from "./grouping";
import { type Box, CARD, FRAME, INSET, ROW_HEIGHT, type Size } from "./measures";
import { startsOf } from "./starts";

const START_HEIGHT = 40;
/** For the names of ports, at the right of a frame. */
const NAMES_WIDTH = 60;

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
  const rows = Math.max(inputs.filter((name) => name !== "in").length, ports.filter((name) => name !== "out").length);
  return {
    path,
    kind: isLoop ? "loop" : "step",
    step,
    inputs: inputs.length ? inputs : ["in"],
    ports,
    variable: isLoop ? variableOf(step) : undefined,
    least: { width: base.width, height: Math.max(base.height, CARD.height + (rows && rows * ROW_HEIGHT + 5)) },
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
  const into = groupBy(edges, (edge) => edge.target);
  const outOf = groupBy(edges, (edge) => edge.source);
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
    width = Math.max(width, x + size.width + INSET.right + (shape.ports.length > 1 ? NAMES_WIDTH : 0));
    height = Math.max(height, y + size.height + INSET.bottom);
  }
  return { width, height };
}

/** The main input and port are level with the heading, and each other has a row beneath it. */
function heightOf(name: string, all: string[], main: string): number {
  const row = all.filter((other) => other !== main).indexOf(name);
  return name === main ? CARD.height / 2 : CARD.height + 15 + row * ROW_HEIGHT;
}

export function socketsOf({ kind, inputs, ports, variable }: Shape, { width, height }: Size): Socket[] {
  if (kind === "trigger") return [{ id: "out:out", role: "port", name: "out", x: width, y: height / 2 }];
  const sockets: Socket[] = [];
  for (const name of inputs)
    sockets.push({ id: `in:${name}`, role: "input", name, x: 0, y: heightOf(name, inputs, "in") });
  for (const name of ports)
    sockets.push({ id: `out:${name}`, role: "port", name, x: width, y: heightOf(name, ports, "out") });
  if (variable)
    sockets.push({ id: "variable", role: "variable", name: variable, x: 68, y: INSET.top + CARD.height / 2 });
  if (kind === "failure") return sockets;
  sockets.push({ id: "after", role: "after", name: "after", x: 0, y: inputs.includes("in") ? 50 : CARD.height / 2 });
  if (!ports.includes("error"))
    sockets.push({ id: "out:error", role: "spare-error", name: "error", x: width - 30, y: height });
  return sockets;
}

/** Within its shape. */
export function socketAt(shape: Shape, id: string | null | undefined, positions: Positions): { x: number; y: number } {
  return socketsOf(shape, sizeOf(shape, positions)).find((socket) => socket.id === id) ?? { x: 0, y: CARD.height / 2 };
}

/** Within their scope. One that has no place yet has no box. */
export function boxesOf(shapes: Shape[], positions: Positions): Box[] {
  return shapes.flatMap((shape) => {
    const position = positions[shape.path];
    return position ? [{ ...position, ...sizeOf(shape, positions) }] : [];
  });
}
