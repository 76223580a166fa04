/** What a JSON Schema says about the control that a value needs. */

import { Exact, isObject, type Json, type JsonObject } from "../api/json";
import type { Schema } from "../api/nodes";

export type Kind = "text" | "code" | "number" | "choice" | "list" | "mapping" | "group" | "variants" | "json";

const KINDS: Record<string, Kind> = {
  string: "text",
  integer: "number",
  number: "number",
  boolean: "choice",
  array: "list",
  object: "mapping",
};
const ANYTHING: Schema[] = ["string", "number", "boolean", "array", "object"].map((type) => ({ type }));
const CAPITALS = /\b(api|ca|csv|html|http|id|json|mb|mcp|smtp|sql|tls|url|xml)\b/g;

/** A flow's `input` is anyone's schema, in which `true` or a mistake may stand for a part. */
export function asSchema(part: unknown): Schema {
  return isObject(part) ? (part as Schema) : {};
}

export function propertiesOf(schema: Schema): Map<string, Schema> {
  return new Map(Object.entries(asSchema(schema.properties)).map(([key, part]) => [key, asSchema(part)]));
}

export function kindOf(schema: Schema): Kind {
  if (schema.format === "expression" || schema.format === "code") return "code";
  if (Array.isArray(schema.enum)) return "choice";
  if (tagOf(schema)) return "variants";
  if (schema.properties) return "group";
  return KINDS[String(schema.type)] ?? "json";
}

/** The key that tells the variants of a union apart, if it has one. */
export function tagOf(schema: Schema): string | undefined {
  if (!Array.isArray(schema.anyOf)) return undefined;
  const variants = schema.anyOf.map((variant) => propertiesOf(asSchema(variant)));
  return [...(variants[0]?.keys() ?? [])].find((key) => variants.every((each) => each.get(key)?.enum?.length === 1));
}

/** The members of a union, none of them a union. Each has the marks of the whole. */
export function membersOf(schema: Schema): Schema[] {
  if (kindOf(schema) !== "json") return [schema];
  const { anyOf, oneOf, type, ...marks } = schema;
  const listed = anyOf ?? oneOf ?? (Array.isArray(type) ? type.map((each: string) => ({ type: each })) : undefined);
  if (!Array.isArray(listed)) return type || "$ref" in schema ? [] : ANYTHING.map((each) => ({ ...marks, ...each }));
  const members = listed.flatMap((member) => membersOf({ ...marks, ...asSchema(member) }));
  // A duration or a rate: the field for a number keeps other text as it is typed.
  return members.length === 2 && members[0]?.type === "number" && members[1]?.type === "string"
    ? [members[0]]
    : members;
}

export function choicesOf(schema: Schema): Json[] {
  return schema.enum ?? [true, false];
}

export function isNumber(value: unknown): value is number | Exact {
  return typeof value === "number" || value instanceof Exact;
}

export function same(one: Json | undefined, other: Json | undefined): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

/** The keys of which a group takes just one. */
export function alternativesOf(schema: Schema): string[] {
  const keys = Array.isArray(schema.oneOf) ? schema.oneOf.map((option) => asSchema(option).required?.[0]) : [];
  return keys.filter((key): key is string => key !== undefined && propertiesOf(schema).has(key));
}

export function isConditions(schema: Schema | undefined): boolean {
  return Boolean(schema?.items?.properties?.operator?.["x-without-value"]);
}

/** What a new item of a list or mapping starts as. */
export function blank(schema: Schema): Json {
  const member = membersOf(schema)[0] ?? {};
  if (member.default !== undefined) return member.default;
  switch (kindOf(member)) {
    case "choice":
      return choicesOf(member)[0] ?? null;
    case "list":
      return [];
    case "group":
    case "mapping":
    case "variants":
      return {};
    default:
      return "";
  }
}

export function titleOf(key: string, schema: Schema = {}): string {
  if (typeof schema.title === "string") return schema.title;
  const words = key.replaceAll("_", " ").replace(CAPITALS, (word) => word.toUpperCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export function valueAt(mapping: JsonObject, key: string): Json | undefined {
  return Object.hasOwn(mapping, key) ? mapping[key] : undefined;
}

/** With the key changed where it stands, or added last; undefined removes it. */
export function withKey(mapping: JsonObject, key: string, value: Json | undefined): JsonObject {
  return Object.fromEntries(Object.entries({ ...mapping, [key]: value }).filter(([, part]) => part !== undefined));
}

/** The schema of a group without some of its keys. */
export function omitting(schema: Schema, keys: string[]): Schema {
  return {
    ...schema,
    properties: Object.fromEntries([...propertiesOf(schema)].filter(([key]) => !keys.includes(key))),
  };
}
