/** Finding and replacing the steps of a document by their paths. Nothing here changes what it is given. */

import type { FlowDocument, StepDocument, StepPath } from "../api/drafts";
import { isObject } from "../api/json";

export type Steps = Record<string, StepDocument>;

/** The scope of the steps that run when the flow has failed. */
export const ON_FAILURE = "on_failure";

export function idOf(path: StepPath): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** The path of the loop around a step; "" at the top. */
export function scopeOf(path: StepPath): StepPath {
  return path.slice(0, Math.max(path.lastIndexOf("/"), 0));
}

export function pathIn(scope: StepPath, id: string): StepPath {
  return scope ? `${scope}/${id}` : id;
}

/** Whether `path` is `outer` or lies within it. */
export function isWithin(path: StepPath, outer: StepPath): boolean {
  return outer === "" || path === outer || path.startsWith(`${outer}/`);
}

function holderOf(document: FlowDocument, scope: StepPath): StepDocument | undefined {
  if (scope === "") return document;
  return scope === ON_FAILURE && isObject(document.on_failure) ? document.on_failure : stepAt(document, scope);
}

/** The steps directly in a scope, by id. */
export function stepsIn(document: FlowDocument, scope: StepPath): Steps {
  const steps = holderOf(document, scope)?.steps;
  return isObject(steps) ? steps : {};
}

/** A step that is written as something other than a mapping is given as an empty one. */
export function stepAt(document: FlowDocument, path: StepPath): StepDocument | undefined {
  const steps = stepsIn(document, scopeOf(path));
  if (!Object.hasOwn(steps, idOf(path))) return undefined;
  const step = steps[idOf(path)];
  return isObject(step) ? step : {};
}

export function withSteps(document: FlowDocument, scope: StepPath, steps: Steps): FlowDocument {
  if (scope === "") return { ...document, steps };
  if (scope !== ON_FAILURE) return withStep(document, scope, { ...stepAt(document, scope), steps });
  return Object.keys(steps).length
    ? { ...document, on_failure: { ...document.on_failure, steps } }
    : without(document, ON_FAILURE);
}

/** With the step replaced where it stands, or added last; undefined removes it. */
export function withStep(document: FlowDocument, path: StepPath, step: StepDocument | undefined): FlowDocument {
  const steps = stepsIn(document, scopeOf(path));
  return withSteps(document, scopeOf(path), step ? { ...steps, [idOf(path)]: step } : without(steps, idOf(path)));
}

/** Every step, each loop before its body, and those of `on_failure` last. */
export function allSteps(document: FlowDocument): [StepPath, StepDocument][] {
  function under(scope: StepPath): [StepPath, StepDocument][] {
    return Object.entries(stepsIn(document, scope)).flatMap(([id, step]) => {
      const path = pathIn(scope, id);
      return [[path, isObject(step) ? step : {}], ...(path === ON_FAILURE || !id ? [] : under(path))];
    });
  }
  return [...under(""), ...under(ON_FAILURE)];
}

export function without<T extends object>(mapping: T, key: string): T {
  return Object.fromEntries(Object.entries(mapping).filter(([name]) => name !== key)) as T;
}
