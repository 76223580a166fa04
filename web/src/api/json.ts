/** JSON whose numbers keep their digits. */

/** A number that JavaScript would change: a large integer, a long decimal, or 1.0. */
export class Exact {
  constructor(readonly digits: string) {}

  toString(): string {
    return this.digits;
  }

  toJSON(): unknown {
    return (JSON as unknown as { rawJSON(text: string): unknown }).rawJSON(this.digits);
  }
}

/** YAML's .inf or .nan. JSON lacks them, so they travel as {"$number": ".inf"}. */
class NotFinite extends Exact {
  override toJSON(): unknown {
    return { $number: this.digits };
  }
}

function revived(value: unknown): unknown {
  if (!isObject(value) || typeof value.$number !== "string" || Object.keys(value).length > 1) return value;
  return [".inf", "-.inf", ".nan"].includes(value.$number) ? new NotFinite(value.$number) : value;
}

export type Json = null | boolean | number | Exact | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}

export function parse(text: string): Json {
  return JSON.parse(text, (_key, value: unknown, context?: { source: string }) =>
    typeof value === "number" && context && String(value) !== context.source
      ? new Exact(context.source)
      : revived(value),
  ) as Json;
}

/** Whether this browser can read a number's digits, and write them again. */
export function keepsDigits(): boolean {
  return "rawJSON" in JSON && parse("1.0") instanceof Exact;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Exact);
}
