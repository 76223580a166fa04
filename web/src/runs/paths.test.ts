import { expect, test } from "vitest";
import { writtenAt } from "./paths";

test.each([
  ["step2", "step2"],
  ["each/3/inner/12/send", "each/inner/send"],
  ["on_failure.1.each/0/tell", "on_failure/each/tell"],
])("%s is written at %s", (path, place) => {
  expect(writtenAt(path)).toBe(place);
});
