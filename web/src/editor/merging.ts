/** Two changed versions of one document, made into one. */

import { isObject, type Json } from "../api/json";

type Value = Json | undefined;

/** What both sides changed, each in its own way. Undefined is a removal. */
export interface Clash {
  place: string;
  mine: Value;
  theirs: Value;
}

export function isSame(one: unknown, other: unknown): boolean {
  return one === other || JSON.stringify(one) === JSON.stringify(other);
}

/** A clash goes to `theirs`, unless its place is among those `kept`. */
export function merge<T extends Value>(base: T, mine: T, theirs: T, kept: string[] = []) {
  const clashes: Clash[] = [];
  function join(trail: string[], base: Value, mine: Value, theirs: Value): Value {
    if (isSame(base, mine) || isSame(mine, theirs)) return theirs;
    if (isSame(base, theirs)) return mine;
    if (isObject(mine) && isObject(theirs)) {
      const shared = isObject(base) ? base : {};
      const keys = [...new Set([...Object.keys(theirs), ...Object.keys(mine)])];
      const entries = keys.map((key) => [key, join([...trail, key], shared[key], mine[key], theirs[key])]);
      return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    }
    const place = trail.join(" › ");
    clashes.push({ place, mine, theirs });
    return kept.includes(place) ? mine : theirs;
  }
  return { merged: join([], base, mine, theirs) as T, clashes };
}
