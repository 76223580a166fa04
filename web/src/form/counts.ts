/** Lists that are as long as another setting says, by `x-count`. */

import type { Json, JsonObject } from "../api/json";
import type { Schema } from "../api/nodes";
import { blank, propertiesOf, valueAt, withKey } from "./schemas";

const MOST_ROWS = 1000;

/** A setting as its node will see it: a counted list has a row of defaults for each that is not written. */
export function grown(group: Schema, value: JsonObject, key: string): Json | undefined {
  const properties = propertiesOf(group);
  const written = valueAt(value, key);
  const counter = properties.get(key)?.["x-count"];
  const rows = written ?? [];
  if (typeof counter !== "string" || !Array.isArray(rows)) return written;
  const lengths = [...properties]
    .filter(([name, part]) => part["x-count"] === counter && Array.isArray(value[name]))
    .map(([name]) => (value[name] as Json[]).length);
  const { minimum = 0, maximum = MOST_ROWS, default: usual } = properties.get(counter) ?? {};
  const count = value[counter] ?? (lengths.length ? Math.max(...lengths, minimum) : usual);
  const missing = typeof count === "number" ? Math.min(count, maximum, MOST_ROWS) - rows.length : 0;
  return missing > 0
    ? [...rows, ...Array.from({ length: missing }, () => blank(properties.get(key)?.items ?? {}))]
    : written;
}

/**
 * A counted list sets its count when it gains or loses a row.
 * A count cuts no list, since 1 is typed on the way to 12.
 */
export function withCounted(group: Schema, value: JsonObject, key: string, part: Json | undefined): JsonObject {
  const counter = propertiesOf(group).get(key)?.["x-count"];
  const shown = grown(group, value, key);
  const isResized = Array.isArray(part) && !(Array.isArray(shown) && shown.length === part.length);
  const counted = typeof counter === "string" && isResized ? withKey(value, counter, part.length) : value;
  return withKey(counted, key, part);
}
