/** Every place where a flow names its steps. */

import type { FlowDocument, StepDocument, StepPath } from "../api/drafts";
import { isObject, type Json, type JsonObject } from "../api/json";
import type { NodeEntry, Schema } from "../api/nodes";
import { idOf, scopeOf, stepAt, type Steps, stepsIn, withStep, withSteps } from "../flow/steps";
import { inExpression, inTemplate, type Renames } from "./expressions";

export type Nodes = ReadonlyMap<string, NodeEntry>;

function mapValues(value: JsonObject, change: (value: Json, key: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, change(each ?? null, key)]));
}

function variants(schema: Schema | boolean | undefined): Schema[] {
  return typeof schema === "object" ? [schema, ...(schema.anyOf ?? schema.oneOf ?? []).flatMap(variants)] : [];
}

/** Only its schema tells a bare expression from other text. */
function inValue(value: Json, renames: Renames, schemas: Schema[] = []): Json {
  const inner = (pick: (schema: Schema) => Schema | boolean | undefined) => schemas.map(pick).flatMap(variants);
  if (Array.isArray(value)) {
    const items = inner((schema) => schema.items);
    return value.map((each) => inValue(each, renames, items));
  }
  if (isObject(value)) {
    const under = (key: string) => inner((schema) => schema.properties?.[key] ?? schema.additionalProperties);
    return mapValues(value, (each, key) => inValue(each, renames, under(key)));
  }
  if (typeof value !== "string") return value;
  const isBare = schemas.some((schema) => schema.format === "expression") && !value.trimStart().startsWith("{{");
  return isBare ? inExpression(value, renames) : inTemplate(value, renames);
}

function inWires(value: Json, renames: Renames): Json {
  if (Array.isArray(value)) return value.map((each) => inWires(each, renames));
  if (isObject(value)) return mapValues(value, (each) => inWires(each, renames));
  if (typeof value !== "string" || value.includes("{{")) return inValue(value, renames);
  return value.replace(/[^\s.]+/, (id) => renames.get(id) ?? id);
}

/** With what the step, and its body, say of other steps changed. */
export function inStep(step: StepDocument, renames: Renames, nodes: Nodes): StepDocument {
  if (!isObject(step)) return step;
  const body = isObject(step.steps) ? step.steps : {};
  const unshadowed = new Map([...renames].filter(([id]) => !Object.hasOwn(body, id)));
  return mapValues(step, (value, key) => {
    if (key === "from" || key === "after") return inWires(value, renames);
    if (key === "when" && typeof value === "string") return inExpression(value, renames);
    if (key === "config") return inValue(value, renames, variants(nodes.get(step.type ?? "")?.settings));
    if (key === "output") return inValue(value, unshadowed);
    if (key !== "steps" || !isObject(value)) return value;
    return mapValues(value, (inner) => inStep(inner as StepDocument, unshadowed, nodes));
  }) as StepDocument;
}

const TEST_KEYS_BY_STEP = ["mock", "ports", "fail", "turns", "answers", "steps", "calls"];

/** A test names a step by the end of its path, with dots, and may go on into its body. */
function inTest(test: Json, path: StepPath, id: string): Json {
  function renamed(name: string): string {
    const ids = name.split(".");
    return ids.map((each, at) => (`/${path}`.endsWith(`/${ids.slice(0, at + 1).join("/")}`) ? id : each)).join(".");
  }
  if (!isObject(test)) return test;
  return mapValues(test, (value, key) => {
    if (key === "expect") return inTest(value, path, id);
    if (!TEST_KEYS_BY_STEP.includes(key) || !isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([name, each]) => [renamed(name), each]));
  });
}

/** With a step under another id, in the same place, and all that named it following. */
export function withId(document: FlowDocument, path: StepPath, id: string, nodes: Nodes): FlowDocument {
  const [scope, renames] = [scopeOf(path), new Map([[idOf(path), id]])];
  const steps: Steps = Object.fromEntries(
    Object.entries(stepsIn(document, scope)).map(([old, step]) => [
      renames.get(old) ?? old,
      inStep(step, renames, nodes),
    ]),
  );
  let changed = withSteps(document, scope, steps);
  const loop = stepAt(changed, scope);
  if (loop?.output) changed = withStep(changed, scope, { ...loop, output: inValue(loop.output, renames) });
  return mapValues(changed, (value, key) => {
    if (key === "tests" && Array.isArray(value)) return value.map((test) => inTest(test, path, id));
    return scope === "" && (key === "output" || key === "state") ? inValue(value, renames) : value;
  }) as FlowDocument;
}
