import { expect, test } from "vitest";
import type { FlowDocument, Outline } from "../api/drafts";
import { edgesOf } from "./edges";

function edges(document: FlowDocument, reads: Record<string, string[]> = {}): string[] {
  const outline: Outline = { steps: {}, problems: [] };
  for (const [path, steps] of Object.entries(reads)) {
    const known = { inputs: [], takes_many: false, ports: ["out"], takes_body: false, category: "data" };
    outline.steps[path] = { ...known, reads: steps.map((step) => ({ step, port: "out" })) };
  }
  return edgesOf(document, outline).map(
    (edge) => `${edge.source}.${edge.port} ${edge.kind} ${edge.target}:${edge.input}`,
  );
}

test("text, lists and mappings under from and after each make edges", () => {
  const steps = {
    a: { from: "trigger" },
    b: { from: ["a.true", "a.false"] },
    c: { from: { left: "a" }, after: "b.error" },
  };
  expect(edges({ steps })).toEqual([
    "trigger.out data a:in",
    "a.true data b:in",
    "a.false data b:in",
    "a.out data c:left",
    "b.error after c:",
  ]);
});

test("a name in a loop is the nearest step or variable that has it", () => {
  const body = { a: { from: "shelf" }, b: { from: "a", after: "outer" } };
  const each = { config: { item_variable: "shelf" }, steps: body };
  expect(edges({ steps: { a: {}, outer: {}, each } })).toEqual([
    "each/shelf.out data each/a:in",
    "each/a.out data each/b:in",
    "outer.out after each/b:",
  ]);
});

test("a name that stands for nothing makes no edge", () => {
  const on_failure = { steps: { tell: { from: "a" } } };
  expect(edges({ steps: { a: { from: "constructor", after: "gone" } }, on_failure })).toEqual([]);
});

test("a template in from reads into its input, and a field is not taken for a name", () => {
  const steps = { a: {}, b: { from: { left: "{{ a.trigger }}", right: "{{ trigger.a }}" } } };
  expect(edges({ steps }, { b: ["a"] })).toEqual(["trigger.out reads b:right", "a.out reads b:left"]);
});

test("reading a step that is wired already adds no edge", () => {
  const steps = { a: {}, b: {}, c: { from: "a" } };
  expect(edges({ steps }, { c: ["a", "b"] })).toEqual(["a.out data c:in", "b.out reads c:"]);
});
