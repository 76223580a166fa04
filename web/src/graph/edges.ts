/** The edges that a document's `from`, `after` and expressions make. */

import type { FlowDocument, Outline, StepDocument, StepPath } from "../api/drafts";
import { isObject } from "../api/json";
import { allSteps, ON_FAILURE, pathIn, scopeOf, stepAt } from "../flow/steps";

export const TRIGGER = "trigger";

export interface Edge {
  /** A step; `trigger`; or a loop's variable, written as if it were a step of the body: `each/item`. */
  source: StepPath;
  port: string;
  target: StepPath;
  /** `in` for the main input and for a list's entries. Empty for an edge that feeds no input. */
  input: string;
  /** An expression "reads", and so does a template in `from`. */
  kind: "data" | "after" | "reads";
}

export function keyOf({ source, port, target, input, kind }: Edge): string {
  return JSON.stringify([source, port, target, input, kind]);
}

/** What the body of a loop calls each element. */
export function variableOf(loop: StepDocument | undefined): string {
  const name = loop?.config?.item_variable;
  return typeof name === "string" ? name : "item";
}

/** Each input's name and what is written for it. */
export function entriesOf(written: unknown): [string, string][] {
  const entries = isObject(written) ? Object.entries(written) : [written].flat().map((text) => ["in", text]);
  return entries.filter((entry): entry is [string, string] => typeof entry[1] === "string");
}

/** What a name stands for in a scope: the nearest step or variable that has it. */
export function resolve(document: FlowDocument, scope: StepPath, name: string): StepPath | undefined {
  if (name === TRIGGER) return TRIGGER;
  const path = pathIn(scope, name);
  if (stepAt(document, path)) return path;
  if (scope === "" || scope === ON_FAILURE) return undefined;
  return name === variableOf(stepAt(document, scope)) ? path : resolve(document, scopeOf(scope), name);
}

/** The names in a template that are no field of something else. */
function namesIn(template: string): string[] {
  const expressions = template.match(/\{\{.*?\}\}/gs)?.join(" ") ?? "";
  return expressions.match(/(?<![\w"']|(?<!\bports)\.)[A-Za-z_]\w*/g) ?? [];
}

function edgesInto(document: FlowDocument, outline: Outline, target: StepPath, step: StepDocument): Edge[] {
  const edges: Edge[] = [];
  const templated = new Map<StepPath, string>();
  function add(text: string, input: string, kind: Edge["kind"]) {
    const [name = "", port = "out"] = text.trim().split(".");
    const source = resolve(document, scopeOf(target), name);
    if (source) edges.push({ source, port, target, input, kind });
  }
  for (const [input, text] of entriesOf(step.from)) {
    if (!text.includes("{{")) add(text, input, "data");
    for (const name of namesIn(text)) {
      const source = resolve(document, scopeOf(target), name);
      if (source) templated.set(source, input);
      // The outline names only steps.
      if (source && !stepAt(document, source)) add(name, input, "reads");
    }
  }
  for (const [, text] of entriesOf(step.after)) add(text, "", "after");
  for (const { step: source, port } of outline.steps[target]?.reads ?? []) {
    const input = templated.get(source) ?? "";
    const isWired = !input && edges.some((edge) => edge.source === source && edge.port === (port || "out"));
    if (stepAt(document, source) && !isWired) edges.push({ source, port: port || "out", target, input, kind: "reads" });
  }
  return edges;
}

/** Each edge once. A name that stands for nothing makes none. */
export function edgesOf(document: FlowDocument, outline: Outline): Edge[] {
  const edges = allSteps(document).flatMap(([path, step]) => edgesInto(document, outline, path, step));
  return [...new Map(edges.map((edge) => [keyOf(edge), edge])).values()];
}
