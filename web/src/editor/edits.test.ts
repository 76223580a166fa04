import { describe, expect, test } from "vitest";
import type { FlowDocument } from "../api/drafts";
import type { NodeEntry } from "../api/nodes";
import { stepAt } from "../flow/steps";
import { add, clippingIn, copy, duplicate, identified, paste, remove, rename, renamesBetween } from "./edits";

const bare = { type: "string", format: "expression" };
const settings = { properties: { tests: { items: { properties: { holds: { anyOf: [bare, { type: "null" }] } } } } } };
const nodes = new Map([["filter", { settings } as unknown as NodeEntry]]);
const sheetOf = (document: FlowDocument, positions = {}) => identified({ document, positions, identities: {} });
const renamed = (document: FlowDocument, path = "a") => rename(sheetOf(document), path, "z", nodes).document;

test("a new step gets an id that hides no other", () => {
  const sheet = sheetOf({ steps: { set: {}, each: { steps: { set_2: {} } } } });
  expect(add(sheet, "each", "set")[1]).toBe("each/set_3");
  expect(add(sheet, "", "tools.run")[1]).toBe("run_2");
});

test("removing a step removes its edges and places, and leaves expressions", () => {
  const steps = { a: { steps: { b: {} } }, c: { from: ["a", "d"], after: "a.error", when: "a.ok" }, d: {} };
  const at = { x: 0, y: 0 };
  const left = remove(sheetOf({ steps }, { a: at, "a/b": at, c: at }), ["a/b", "a"]);
  expect(left.document).toEqual({ steps: { c: { from: ["d"], when: "a.ok" }, d: {} } });
  expect(left.positions).toEqual({ c: at });
});

test("removing the last step of on_failure removes the key", () => {
  const sheet = sheetOf({ steps: {}, on_failure: { steps: { tell: {} } } });
  expect(remove(sheet, ["on_failure/tell"]).document).toEqual({ steps: {} });
});

describe("renaming", () => {
  test.each([
    ["a.n + ab + record.a", "z.n + ab + record.a"],
    ["ports.a.error or ports['a'] or data.ports.a", "ports.z.error or ports['z'] or data.ports.a"],
    [`a == "a" + 'it\\'s a'`, `z == "a" + 'it\\'s a'`],
    ["a(a=a)", "a(a=z)"],
    [`f"a {a.n:a} {{a}} {a['a']}"`, `f"a {z.n:a} {{a}} {z['a']}"`],
    ["[a for a in a.rows]", "[z for z in z.rows]"],
  ])("follows the name in %s", (when, expected) => {
    expect(renamed({ steps: { a: {}, b: { when } } }).steps?.b?.when).toBe(expected);
  });

  test("follows edges, templates and the settings that hold expressions, and keeps the order", () => {
    const flow = (a: string) => ({
      steps: {
        [a]: {},
        b: {
          type: "filter",
          from: { a: `${a}.true`, rows: `{{ ${a}.rows }}` },
          after: [a],
          config: { tests: [{ holds: `${a}.ok`, name: "a" }], text: `a \\{{ a }} {{ {"}}": {1: ${a}}} }} a` },
        },
      },
      output: { a: `{{ ${a} }}` },
      state: { seen: { next: `{{ ${a}.n }}` } },
      tests: [{ input: { a: "{{ a }}" }, mock: { [a]: 1 }, expect: { steps: { [a]: "skipped" }, output: { a: 1 } } }],
    });
    expect(JSON.stringify(renamed(flow("a")))).toBe(JSON.stringify(flow("z")));
  });

  test("leaves the name where it means another step", () => {
    const each = (a: string) => ({ from: a, steps: { a: {}, b: { from: "a" } }, output: "{{ a }}" });
    const on_failure = { steps: { a: {}, b: { from: "a" } } };
    expect(renamed({ steps: { a: {}, each: each("a") }, on_failure })).toEqual({
      steps: { z: {}, each: each("z") },
      on_failure,
    });
  });

  test("within a loop follows the loop's output", () => {
    const document = renamed({ steps: { each: { steps: { a: {} }, output: "{{ a }}" } } }, "each/a");
    expect(stepAt(document, "each")).toEqual({ steps: { z: {} }, output: "{{ z }}" });
  });

  test.each([
    ["b", "Another step"],
    ["trigger", "has a meaning"],
    ["two words", "letters, digits"],
  ])("to %s is refused", (id, reason) => {
    expect(() => rename(sheetOf({ steps: { a: {}, b: {} } }), "a", id, nodes)).toThrow(reason);
  });

  test("is told to the server by saved paths", () => {
    const saved = sheetOf({ steps: { each: { steps: { a: {} } }, b: {} } });
    const now = rename(rename(saved, "each", "all", nodes), "all/a", "z", nodes);
    expect(renamesBetween(saved, now)).toEqual({ each: "all", "each/a": "z" });
  });
});

test("copies name each other, and lie beside their originals", () => {
  const steps = { a: { from: "c" }, b: { from: "a", when: "a.ok" }, c: {} };
  const [sheet, copies] = duplicate(sheetOf({ steps }, { a: { x: 0, y: 0 } }), ["a", "b"], nodes);
  expect(copies).toEqual(["a_2", "b_2"]);
  expect(sheet.document.steps).toEqual({ ...steps, a_2: { from: "c" }, b_2: { from: "a_2", when: "a_2.ok" } });
  expect(sheet.positions.a_2).not.toEqual(sheet.positions.a);
});

test("steps pasted into another flow keep their ids", () => {
  const steps = { a: { config: { n: 1 } } };
  const text = JSON.stringify(copy(sheetOf({ steps }), ["a"]));
  expect(paste(sheetOf({}), "", clippingIn(text), nodes)[0].document).toEqual({ steps });
});

test.each(["words", "[]", '{"steps": {"a": 1}}'])("pasting %s is refused", (text) => {
  expect(() => clippingIn(text)).toThrow("no steps");
});
