import { expect, test } from "vitest";

import { Exact, parse } from "./json";

test("a number that JSON lacks is shown as YAML has it, and sent back as it came", () => {
  const text = '{"$number":"-.inf"}';
  const value = parse(text);
  expect(value instanceof Exact && value.toString()).toBe("-.inf");
  expect(JSON.stringify(value)).toBe(text);
});
