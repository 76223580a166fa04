import { expect, test } from "vitest";
import type { Json } from "../api/json";
import type { Schema } from "../api/nodes";
import { grown, withCounted } from "./counts";
import { converted, modeFor, modesOf, numberOrText } from "./modes";
import { withKey } from "./schemas";

const NAMES = { anyOf: [{ type: "array", items: { type: "string" } }, { type: "string" }] };
const mode = (schema: Schema, value: Json | undefined, picked?: string) =>
  modeFor(modesOf(schema, false), value, picked);

test.each<[Schema, Json | undefined, string]>([
  [{ type: "integer" }, "{{ trigger.n }}", "Template"],
  [{ enum: ["a"] }, "{{ trigger.n }}", "Template"],
  [{ anyOf: [{ type: "number" }, { type: "string" }] }, "90s", "Number"],
  [{ type: "string" }, "secret:KEY", "Secret"],
  [{ type: "string", "x-secret": true }, undefined, "Secret"],
  [{ type: "string", "x-secret": true }, "written out", "Text"],
  [{ type: "string" }, "two\nlines", "Long text"],
  [{ type: "string" }, null, "JSON"],
  [{ type: "string" }, { a: 1 }, "JSON"],
  [NAMES, "a, b", "Text"],
  [NAMES, ["a"], "List"],
  [{}, false, "True or false"],
])("a setting of %j that holds %j is edited as %s", (schema, value, name) => {
  expect(mode(schema, value).name).toBe(name);
});

test("a plain form offers neither templates nor secrets", () => {
  const names = [{ type: "integer" }, { type: "string" }].flatMap((schema) =>
    modesOf(schema, true).map(({ name }) => name),
  );
  expect(names).toEqual(["Number", "JSON", "Text", "Long text", "JSON"]);
});

test("typed text is a number only if JSON would write it so", () => {
  expect([numberOrText("12"), numberOrText("012"), numberOrText("1.")]).toEqual([12, "012", "1."]);
});

test("text becomes a list's only item, and back", () => {
  expect(converted("a", mode(NAMES, undefined, "List"))).toEqual(["a"]);
  expect(converted(["a"], mode(NAMES, undefined, "Text"))).toBe("a");
});

test("a changed key keeps its place", () => {
  expect(Object.keys(withKey({ a: 1, b: 2, c: 3 }, "b", 4))).toEqual(["a", "b", "c"]);
});

test("a counted list grows with its count, sets it, and is never cut by it", () => {
  const group = {
    properties: { n: { default: 1 }, rows: { "x-count": "n", items: { type: "string", default: "x" } } },
  };
  expect(grown(group, { n: 3, rows: ["a"] }, "rows")).toEqual(["a", "x", "x"]);
  expect(withCounted(group, {}, "rows", ["a", "b"])).toEqual({ n: 2, rows: ["a", "b"] });
  expect(withCounted(group, { rows: ["a", "b"] }, "n", 1)).toEqual({ n: 1, rows: ["a", "b"] });
});
