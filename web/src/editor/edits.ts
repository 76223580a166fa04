/** The edits of a flow, as pure functions. One that cannot be made throws `Refused`. */

import type { FlowDocument, StepDocument, StepPath } from "../api/drafts";
import type { Positions } from "../api/files";
import { isObject, parse } from "../api/json";
import { allSteps, idOf, isWithin, ON_FAILURE, pathIn, scopeOf, stepAt, type Steps, withStep } from "../flow/steps";
import { inStep, type Nodes, withId } from "./references";
import { detach, freeName, Refused } from "./wiring";

export type Point = Positions[string];

/** All that undo brings back. */
export interface Sheet {
  document: FlowDocument;
  positions: Positions;
  /** What stays the same when a step is renamed, so that a save can tell a rename from a replacement. */
  identities: Record<StepPath, symbol>;
}

/** Steps on the clipboard. It is a flow's own form, so the steps of a JSON flow can be pasted too. */
export interface Clipping {
  steps: Steps;
  positions?: Positions;
}

const RESERVED = ["trigger", "state", "run", "ports", "data", "record", "item", "index", "secret", ON_FAILURE];
const KEYWORDS = ["true", "false", "null", "and", "or", "not", "if", "else", "for", "in", "is"];
const PASTE_OFFSET = 48;

function isReserved(id: string): boolean {
  return RESERVED.includes(id) || KEYWORDS.includes(id);
}

/** Whether a step of this id in `scope` would hide another, or be hidden. */
function isTaken(document: FlowDocument, scope: StepPath, id: string): boolean {
  const meets = (other: StepPath) => isWithin(scope, other) || isWithin(other, scope);
  return isReserved(id) || allSteps(document).some(([path]) => idOf(path) === id && meets(scopeOf(path)));
}

function rekeyed<T>(byPath: Record<StepPath, T>, change: (path: StepPath) => StepPath | false): Record<StepPath, T> {
  const entries = Object.entries(byPath).map(([path, value]) => [change(path), value]);
  return Object.fromEntries(entries.filter(([path]) => path));
}

/** With an identity for each step, and for nothing else. */
export function identified(sheet: Sheet): Sheet {
  const known = new Map(Object.entries(sheet.identities));
  const entries = allSteps(sheet.document).map(([path]) => [path, known.get(path) ?? Symbol(path)]);
  return { ...sheet, identities: Object.fromEntries(entries) };
}

/** The new id of each step that was renamed, by its path in `before`. */
export function renamesBetween(before: Sheet, after: Sheet): Record<StepPath, string> {
  const ids = new Map(Object.entries(after.identities).map(([path, identity]) => [identity, idOf(path)]));
  const entries = Object.entries(before.identities).map(([path, identity]) => [path, ids.get(identity)] as const);
  return Object.fromEntries(entries.flatMap(([path, id]) => (id && id !== idOf(path) ? [[path, id]] : [])));
}

export function add(sheet: Sheet, scope: StepPath, type: string, position?: Point): [Sheet, StepPath] {
  const name = type.replace(/.*[.:]/, "");
  const path = pathIn(
    scope,
    freeName(name, (id) => isTaken(sheet.document, scope, id)),
  );
  const positions = position ? { ...sheet.positions, [path]: position } : sheet.positions;
  return [{ ...sheet, document: withStep(sheet.document, path, { type }), positions }, path];
}

/** Of these steps, those that are not within another of them. */
function outermost(document: FlowDocument, paths: StepPath[]): StepPath[] {
  const steps = paths.filter((path) => stepAt(document, path));
  return steps.filter((path) => !steps.some((other) => other !== path && isWithin(path, other)));
}

export function remove(sheet: Sheet, paths: StepPath[]): Sheet {
  const gone = outermost(sheet.document, paths);
  const document = gone.reduce((left, path) => withStep(left, path, undefined), detach(sheet.document, gone));
  const positions = rekeyed(sheet.positions, (path) => !gone.some((each) => isWithin(path, each)) && path);
  return { ...sheet, document, positions };
}

export function rename(sheet: Sheet, path: StepPath, id: string, nodes: Nodes): Sheet {
  if (id === idOf(path)) return sheet;
  if (!/^[\p{L}_][\p{L}\p{N}_]*$/u.test(id))
    throw new Refused("An id has letters, digits and _, and starts with a letter. The label takes any text.");
  if (isReserved(id)) throw new Refused(`"${id}" already has a meaning in a flow. Choose another id.`);
  if (isTaken(sheet.document, scopeOf(path), id)) throw new Refused(`Another step is called "${id}".`);
  const moved = (each: StepPath) => (isWithin(each, path) ? pathIn(scopeOf(path), id) + each.slice(path.length) : each);
  return {
    document: withId(sheet.document, path, id, nodes),
    positions: rekeyed(sheet.positions, moved),
    identities: rekeyed(sheet.identities, moved),
  };
}

export function copy(sheet: Sheet, paths: StepPath[]): Clipping {
  const clipping = { steps: {} as Steps, positions: {} };
  for (const path of outermost(sheet.document, paths)) {
    const id = freeName(idOf(path), (each) => Object.hasOwn(clipping.steps, each));
    const inner = (each: StepPath) => isWithin(each, path) && id + each.slice(path.length);
    clipping.steps[id] = stepAt(sheet.document, path) as StepDocument;
    Object.assign(clipping.positions, rekeyed(sheet.positions, inner));
  }
  return clipping;
}

export function clippingIn(text: string): Clipping {
  try {
    const value = parse(text);
    if (isObject(value) && isObject(value.steps) && Object.values(value.steps).every(isObject)) {
      const placed = Object.entries(isObject(value.positions) ? value.positions : {});
      const points = placed.filter(([, at]) => isObject(at) && Number.isFinite(at.x) && Number.isFinite(at.y));
      return { steps: value.steps as Steps, positions: Object.fromEntries(points) as Positions };
    }
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  throw new Refused("The clipboard holds no steps.");
}

/** The copies name each other, and otherwise what the originals named. */
export function paste(sheet: Sheet, scope: StepPath, clipping: Clipping, nodes: Nodes): [Sheet, StepPath[]] {
  const renames = new Map<string, string>();
  for (const id of Object.keys(clipping.steps)) {
    const isUsed = (each: string) => each !== id && (each in clipping.steps || [...renames.values()].includes(each));
    renames.set(
      id,
      freeName(id.replaceAll("/", "_"), (each) => isUsed(each) || isTaken(sheet.document, scope, each)),
    );
  }
  let { document } = sheet;
  const positions = { ...sheet.positions };
  const shift = clearance(sheet.positions, clipping.positions?.[Object.keys(clipping.steps)[0] ?? ""]);
  for (const [old, id] of renames) {
    const path = pathIn(scope, id);
    document = withStep(document, path, inStep(clipping.steps[old] as StepDocument, renames, nodes));
    Object.assign(
      positions,
      rekeyed(clipping.positions ?? {}, (each) => isWithin(each, old) && path + each.slice(old.length)),
    );
    const at = positions[path];
    if (at) positions[path] = { x: at.x + shift, y: at.y + 2 * shift };
  }
  return [{ ...sheet, document, positions }, [...renames.values()].map((id) => pathIn(scope, id))];
}

/** How far copies must move so as not to lie exactly on other steps. */
function clearance(positions: Positions, first: Point | undefined): number {
  let shift = 0;
  while (first && Object.values(positions).some(({ x, y }) => x === first.x + shift && y === first.y + 2 * shift))
    shift += PASTE_OFFSET;
  return shift;
}

export function duplicate(sheet: Sheet, paths: StepPath[], nodes: Nodes): [Sheet, StepPath[]] {
  const copies: StepPath[] = [];
  const originals = outermost(sheet.document, paths);
  for (const scope of new Set(originals.map(scopeOf))) {
    const group = originals.filter((path) => scopeOf(path) === scope);
    const [pasted, added] = paste(sheet, scope, copy(sheet, group), nodes);
    sheet = pasted;
    copies.push(...added);
  }
  return [sheet, copies];
}
