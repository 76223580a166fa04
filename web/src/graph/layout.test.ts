import { expect, test } from "vitest";
import type { FlowDocument, Outline } from "../api/drafts";
import type { Positions } from "../api/files";
import { scopeOf, type Steps } from "../flow/steps";
import { edgesOf } from "./edges";
import { layout } from "./layout";
import type { Box } from "./measures";
import { laneFor } from "./routes";
import { boxesOf, shapesOf } from "./shapes";

const UNCHECKED: Outline = { steps: {}, problems: [] };

function boxes(document: FlowDocument, given?: Positions, outline = UNCHECKED): (path: string) => Box {
  const positions = layout(document, outline, given);
  const shapes = shapesOf(document, outline, edgesOf(document, outline));
  return (path) =>
    boxesOf(
      [...shapes.values()].filter((shape) => shape.path === path),
      positions,
    )[0] as Box;
}

function overlap(a: Box, b: Box): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

test("a chain is level and goes from left to right", () => {
  const box = boxes({ steps: { b: { from: "a" }, a: { from: "trigger" } } });
  expect([box("a").y, box("b").y]).toEqual([box("trigger").y, box("trigger").y]);
  expect(box("a").x).toBeGreaterThan(box("trigger").x);
  expect(box("b").x).toBeGreaterThan(box("a").x);
});

test("branches stand in the order of their ports, whatever their order in the file", () => {
  const check = { inputs: [], takes_many: false, ports: ["true", "false"], takes_body: false, reads: [], category: "" };
  const steps = { no: { after: "check.false" }, yes: { after: "check.true" }, check: {} };
  const box = boxes({ steps }, {}, { steps: { check }, problems: [] });
  expect(box("yes").y).toBeLessThan(box("no").y);
});

test("a loop holds its body, however deep", () => {
  const box = boxes({ steps: { outer: { steps: { inner: { steps: { a: {}, b: { from: "a" }, c: {} } } } } } });
  for (const path of ["outer/inner", "outer/inner/b", "outer/inner/c"]) {
    expect(box(path).x + box(path).width).toBeLessThan(box(scopeOf(path)).width);
    expect(box(path).y + box(path).height).toBeLessThan(box(scopeOf(path)).height);
  }
});

test("placed steps stay, and a new one goes to a free place after its source", () => {
  const given = { trigger: { x: -300, y: 7 }, a: { x: 3, y: 7 }, b: { x: 290, y: 20 } };
  const document = { steps: { a: {}, b: { from: "a" }, c: { from: "a" } } };
  expect(layout(document, UNCHECKED, given)).toMatchObject(given);
  const box = boxes(document, given);
  expect(box("c").x).toBeGreaterThan(box("a").x + box("a").width);
  expect(overlap(box("c"), box("b"))).toBe(false);
});

test("a loop that grows pushes its neighbours aside, in their order", () => {
  const steps = { loop: {}, next: { from: "loop" }, last: { from: "next" }, below: {} };
  const given = { loop: { x: 0, y: 0 }, next: { x: 305, y: 0 }, last: { x: 510, y: 0 }, below: { x: 0, y: 190 } };
  const box = boxes({ steps: { ...steps, loop: { steps: { a: {}, b: { from: "a" }, c: {} } } } }, given);
  expect(["next", "last", "below"].filter((path) => overlap(box(path), box("loop")))).toEqual([]);
  expect([box("last").x - box("next").x, box("next").y]).toEqual([205, 0]);
});

test("no two steps of a tangled draft overlap, cycles and all", () => {
  const steps: Steps = {};
  for (let at = 0; at < 60; at++)
    steps[`s${at}`] = { from: `s${(at * 7) % 23}.p${at % 3}`, after: `s${(at * at) % 60}` };
  const box = boxes({ steps, on_failure: { steps: { tell: {} } } });
  const all = ["trigger", "on_failure", ...Object.keys(steps)].map(box);
  expect(all.filter((one) => !Number.isFinite(one.x + one.y))).toEqual([]);
  expect(all.filter((one) => all.some((other) => other !== one && overlap(one, other)))).toEqual([]);
});

test("a wire goes round a card in its way, and straight if there is none", () => {
  const [start, end] = [
    { x: 0, y: 30 },
    { x: 600, y: 30 },
  ];
  const card = { x: 200, y: 0, width: 200, height: 60 };
  expect(laneFor(start, end, [card])).toEqual({ left: 200, right: 400, y: -50 });
  expect(laneFor(start, end, [{ ...card, y: 100 }])).toBeUndefined();
});
