import { expect, test } from "vitest";
import type { JsonObject } from "../api/json";
import { merge } from "./merging";

test("changes to different parts are all kept", () => {
  const merged = merge<JsonObject>(
    { a: { x: 1, y: 1 }, b: 1 },
    { a: { x: 2, y: 1 } },
    { a: { x: 1, y: 3 }, b: 1, c: 4 },
  );
  expect(merged).toEqual({ merged: { a: { x: 2, y: 3 }, c: 4 }, clashes: [] });
});

test("a clash is reported, and goes to the file unless it is kept", () => {
  const sides: [JsonObject, JsonObject, JsonObject] = [{ a: { x: 1 } }, { a: { x: 2 } }, { a: {} }];
  expect(merge(...sides)).toEqual({ merged: { a: {} }, clashes: [{ place: "a › x", mine: 2, theirs: undefined }] });
  expect(merge(...sides, ["a › x"]).merged).toEqual({ a: { x: 2 } });
});
