import { expect, test } from "vitest";
import { accessor, beingTyped, openExpression } from "./cursor";

test.each([
  ["Hi {{ a.b", " a.b"],
  ["{{ a }} and {{", ""],
  ['{{ {"a": {"b": 1}} | x', ' {"a": {"b": 1}} | x'],
  ['{{ "}}" + a', ' "}}" + a'],
  ["{{ a }} b", null],
  ["\\{{ a", null],
  ["it's plain", null],
])("the open expression of %j is %j", (before, open) => {
  expect(openExpression(before)).toBe(open);
});

test.each([
  ["", { of: "", word: "" }],
  ["1 + tri", { of: "", word: "tri" }],
  ["len(record.", { of: "record", word: "" }],
  ['a.b[-1]["c d"].pre', { of: 'a.b[-1]["c d"]', word: "pre" }],
  ["record.preço", { of: "record", word: "preço" }],
  ['a == "tri', null],
  ["12.", null],
  ["upper(a).b", null],
])("what is being typed in %j is %j", (expression, typed) => {
  expect(beingTyped(expression)).toEqual(typed);
});

test("a field that is no word is reached by brackets", () => {
  expect(["from", "unit price", '1"'].map(accessor)).toEqual([".from", '["unit price"]', '["1\\""]']);
});
