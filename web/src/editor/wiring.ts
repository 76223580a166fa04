/** Making and removing the edges that `from` and `after` hold. */

import type { FlowDocument, Outline, StepDocument, StepOutline, StepPath } from "../api/drafts";
import { isObject, type JsonObject } from "../api/json";
import { allSteps, idOf, isWithin, ON_FAILURE, scopeOf, stepAt, without, withStep } from "../flow/steps";
import { type Edge, entriesOf, resolve, TRIGGER } from "../graph/edges";

/** An edit that cannot be made. Its message is the reason. */
export class Refused extends Error {}

export type Inputs = Pick<StepOutline, "inputs" | "takes_many">;

function written({ source, port }: Edge): string {
  return port === "out" ? idOf(source) : `${idOf(source)}.${port}`;
}

function entries(wires: StepDocument["from"]): string[] {
  return entriesOf(wires).map(([, wire]) => wire);
}

function ends(wire: string): [id: string, port: string] {
  const [id = "", port = "out"] = wire.trim().split(".");
  return [id, port];
}

function isWire(wire: string, edge: Edge): boolean {
  return ends(wire).join() === ends(written(edge)).join();
}

/** Whether `path` cannot end before `other` has. A loop waits for all that its body does. */
function waitsFor(document: FlowDocument, outline: Outline, path: StepPath, other: StepPath): boolean {
  const reached = new Set([path]);
  const steps = allSteps(document);
  for (const each of reached) {
    for (const [inner, step] of steps.filter(([inner]) => isWithin(inner, each))) {
      const wires = [...entries(step.from), ...entries(step.after)];
      const named = wires.map((wire) => resolve(document, scopeOf(inner), ends(wire)[0]));
      const read = outline.steps[inner]?.reads.map(({ step }) => step) ?? [];
      for (const earlier of [...named, ...read]) if (earlier) reached.add(earlier);
    }
  }
  return [...reached].some((each) => isWithin(other, each));
}

function checkReach(document: FlowDocument, outline: Outline, { source, target, kind }: Edge): void {
  const [from, to] = [`"${idOf(source)}"`, `"${idOf(target)}"`];
  if (!stepAt(document, source) && kind === "after")
    throw new Refused(`${from} is no step, so there is nothing to wait for.`);
  if (source === TRIGGER) return;
  if (isWithin(source, ON_FAILURE) !== isWithin(target, ON_FAILURE))
    throw new Refused("The steps that run on failure stand apart: their trigger is the error.");
  if (source === target) throw new Refused("A step cannot feed itself.");
  if (isWithin(target, source)) throw new Refused(`${from} ends only after its body. Within it, use "item".`);
  if (!isWithin(scopeOf(target), scopeOf(source)))
    throw new Refused(
      `${from} is inside the loop "${idOf(scopeOf(source))}". Connect from the loop, which gives its results.`,
    );
  if (!stepAt(document, source)) return;
  if (resolve(document, scopeOf(target), idOf(source)) !== source)
    throw new Refused(`Another step called ${from} is nearer to ${to}. Rename one of them.`);
  if (waitsFor(document, outline, source, target))
    throw new Refused(`That would make a cycle: ${from} already waits for ${to}.`);
}

function fed({ from }: StepDocument, edge: Edge, takes: Inputs): StepDocument["from"] {
  const [wire, name, names] = [written(edge), `"${idOf(edge.target)}"`, takes.inputs.map((input) => input.name)];
  if (takes.takes_many) {
    if (!isObject(from)) return [...entries(from), wire];
    return { ...from, [freeName(wire.replace(".", "_"), (key) => key in from)]: wire };
  }
  if (!names.includes(edge.input) && (edge.input !== "in" || names.length > 1))
    throw new Refused(`${name} has no input "${edge.input}". It takes ${names.join(" and ") || "one input"}.`);
  const given: Record<string, string> = isObject(from) ? from : from ? { in: String(from) } : {};
  if (given[edge.input])
    throw new Refused(
      `That input of ${name} is taken by ${given[edge.input]}. Remove that edge, or join the two with a merge step.`,
    );
  return edge.input === "in" && !Object.keys(given).length ? wire : { ...given, [edge.input]: wire };
}

/** `name`, or else `name_2` and so on. */
export function freeName(name: string, isTaken: (name: string) => boolean): string {
  let free = name;
  for (let count = 2; isTaken(free); count++) free = `${name.replace(/_\d+$/, "")}_${count}`;
  return free;
}

/** A new key goes before the settings and the body, where a reader looks for it. */
function withWires(step: StepDocument, key: "from" | "after", wires: StepDocument["from"]): StepDocument {
  if (key in step) return { ...step, [key]: wires };
  const keys = Object.entries(step as JsonObject);
  const at = keys.findIndex(([name]) => name === "config" || name === "steps");
  return Object.fromEntries(keys.toSpliced(at < 0 ? keys.length : at, 0, [key, wires])) as StepDocument;
}

/** Throws `Refused`. */
export function connect(document: FlowDocument, outline: Outline, edge: Edge, takes?: Inputs): FlowDocument {
  checkReach(document, outline, edge);
  const step = stepAt(document, edge.target) ?? {};
  const key = edge.kind === "after" ? "after" : "from";
  const inputs = takes ?? outline.steps[edge.target] ?? { inputs: [], takes_many: false };
  if ((key === "after" || inputs.takes_many) && entries(step[key]).some((wire) => isWire(wire, edge)))
    throw new Refused("These two are connected already.");
  const after = step.after ? [...entries(step.after), written(edge)] : written(edge);
  return withStep(document, edge.target, withWires(step, key, key === "after" ? after : fed(step, edge, inputs)));
}

function unwired(step: StepDocument, key: "from" | "after", goes: (wire: string, input?: string) => boolean) {
  const wires = step[key];
  const kept = isObject(wires)
    ? Object.fromEntries(Object.entries(wires).filter(([input, wire]) => !goes(String(wire), input)))
    : entries(wires).filter((wire) => !goes(wire));
  if (entries(kept).length === entries(wires).length) return step;
  return entries(kept).length ? { ...step, [key]: kept } : without(step, key);
}

/** Throws `Refused`. */
export function disconnect(document: FlowDocument, edge: Edge): FlowDocument {
  const step = stepAt(document, edge.target) ?? {};
  const isOnlyOne = entries(step.from).filter((wire) => isWire(wire, edge)).length === 1;
  const goes = (wire: string, input = edge.input) => isWire(wire, edge) && (isOnlyOne || input === edge.input);
  const changed = edge.kind === "reads" ? step : unwired(step, edge.kind === "after" ? "after" : "from", goes);
  if (changed === step)
    throw new Refused(`An expression of "${idOf(edge.target)}" names "${idOf(edge.source)}". Change it there.`);
  return withStep(document, edge.target, changed);
}

/** Without the edges that leave these steps. Expressions that name them stay, to be shown as problems. */
export function detach(document: FlowDocument, sources: StepPath[]): FlowDocument {
  return allSteps(document).reduce((changed, [path]) => {
    const goes = (wire: string) => sources.includes(resolve(document, scopeOf(path), ends(wire)[0]) ?? "");
    const step = stepAt(changed, path) ?? {};
    const left = unwired(unwired(step, "from", goes), "after", goes);
    return left === step ? changed : withStep(changed, path, left);
  }, document);
}
