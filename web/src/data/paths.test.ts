import { expect, test } from "vitest";
import { atPositions, positionsIn, withoutPositions } from "./paths";

test("the positions of nested loops are read and replaced", () => {
  expect(positionsIn("on_failure.1.each/3/inner/10/send")).toEqual([3, 10]);
  expect(atPositions("each/3/inner/10/send", [0, 2])).toBe("each/0/inner/2/send");
  expect(positionsIn("send")).toEqual([]);
});

test("a path in a run leads back to the step of the flow", () => {
  expect(withoutPositions("on_failure.1.each/3/inner/10/send")).toBe("on_failure/each/inner/send");
  expect(withoutPositions("each/send")).toBe("each/send");
});
