import { expect, test } from "vitest";
import { settler } from "./settling";

test("only what has changed is a new object", () => {
  const settle = settler<{ id: string; title: string }>();
  const made = (...titles: string[]) => titles.map((title, at) => ({ id: `s${at}`, title }));
  const first = settle(made("a", "b"));
  expect(settle(made("a", "b"))).toBe(first);
  const second = settle(made("a", "c"));
  expect(second).toEqual(made("a", "c"));
  expect(second[0]).toBe(first[0]);
  expect(settle(made("a"))).toEqual(made("a"));
});
