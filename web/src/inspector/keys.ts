import { useGet } from "../api/client";
import type { Schema } from "../api/nodes";

/** The schemas of a flow's own keys and of a step's. */
export function useKeys() {
  return useGet<{ flow: Schema; step: Schema }>("/drafts/schema", { revalidateOnFocus: false });
}

/** The same, with marks added to some of its keys. */
export function marked(schema: Schema, marks: Record<string, Schema>): Schema {
  const properties = Object.entries(schema.properties ?? {}).map(([key, part]) => [key, { ...part, ...marks[key] }]);
  return { ...schema, properties: Object.fromEntries(properties) as Record<string, Schema> };
}
