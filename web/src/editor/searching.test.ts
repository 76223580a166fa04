import { expect, test } from "vitest";
import { search } from "./searching";

test("nodes are found by type first, then by what they do", () => {
  const summaries = { sort: "Set rows in order.", offset: "", limit: "", set: "" };
  const nodes = Object.entries(summaries).map(([type, summary]) => ({ type, summary, category: "", description: "" }));
  expect(search(nodes, "SET").map(({ type }) => type)).toEqual(["set", "offset", "sort"]);
  expect(search(nodes, "order rows").map(({ type }) => type)).toEqual(["sort"]);
});
