import { expect, test } from "vitest";
import type { FlowDocument, Outline, StepOutline } from "../api/drafts";
import { stepAt } from "../flow/steps";
import type { Edge } from "../graph/edges";
import { connect, disconnect } from "./wiring";

const document: FlowDocument = {
  steps: {
    a: { type: "set", config: {} },
    b: { from: "a" },
    reader: {},
    join: { from: { left: "a" } },
    merge: { from: "a" },
    each: { from: "trigger", steps: { inner: { after: "b" } } },
  },
  on_failure: { steps: { tell: {} } },
};
const plain: StepOutline = { inputs: [], takes_many: false, ports: [], takes_body: false, reads: [], category: "" };
const outline: Outline = {
  problems: [],
  steps: {
    reader: { ...plain, reads: [{ step: "b", port: "out" }] },
    join: { ...plain, inputs: ["left", "right"].map((name) => ({ name, required: true })) },
    merge: { ...plain, takes_many: true },
  },
};

function edge(source: string, target: string, rest: Partial<Edge> = {}): Edge {
  return { source, target, port: "out", input: "in", kind: "data", ...rest };
}

test.each([
  [edge("trigger", "a"), '{"type":"set","from":"trigger","config":{}}'],
  [edge("b", "join", { input: "right" }), '{"from":{"left":"a","right":"b"}}'],
  [edge("b", "merge", { port: "error" }), '{"from":["a","b.error"]}'],
  [edge("a", "each/inner", { kind: "after" }), '{"after":["b","a"]}'],
  [edge("each/item", "each/inner"), '{"after":"b","from":"item"}'],
  [edge("trigger", "on_failure/tell"), '{"from":"trigger"}'],
])("an edge is written as the flow's format has it: %#", (wanted, written) => {
  expect(JSON.stringify(stepAt(connect(document, outline, wanted), wanted.target))).toBe(written);
});

test.each([
  ["itself", edge("a", "a")],
  ["cycle", edge("b", "a")],
  ["cycle", edge("reader", "a")],
  ["cycle", edge("each", "a")],
  ["taken by a", edge("trigger", "b")],
  ["inside the loop", edge("each/inner", "reader")],
  ["inside the loop", edge("each/item", "reader")],
  ["after its body", edge("each", "each/inner")],
  ['no input "in". It takes left and right', edge("b", "join")],
  ["connected already", edge("a", "merge")],
  ["stand apart", edge("a", "on_failure/tell")],
  ["nothing to wait for", edge("trigger", "a", { kind: "after" })],
])("a connection is refused with the reason: %s", (reason, wanted) => {
  expect(() => connect(document, outline, wanted)).toThrow(reason);
});

test("disconnecting removes that edge alone", () => {
  const twice = { steps: { a: {}, join: { from: { left: "a", right: "a.out" }, after: "a" } } };
  expect(disconnect(twice, edge("a", "join", { input: "right" })).steps?.join).toEqual({
    from: { left: "a" },
    after: "a",
  });
  expect(disconnect(document, edge("a", "b")).steps?.b).toEqual({});
});

test("an edge that an expression makes cannot be removed", () => {
  expect(() => disconnect(document, edge("b", "reader", { kind: "reads" }))).toThrow("Change it there");
});
