/** The ways in which one setting can be written, and which of them a value is in. */

import { isObject, type Json, parse } from "../api/json";
import type { Schema } from "../api/nodes";
import { choicesOf, isNumber, type Kind, kindOf, membersOf, same } from "./schemas";

export interface Mode {
  name: string;
  kind: Kind | "lines" | "template" | "secret";
  schema: Schema;
}

const NAMES: Record<Kind, string> = {
  text: "Text",
  code: "Code",
  number: "Number",
  choice: "Choice",
  list: "List",
  mapping: "Mapping",
  group: "Fields",
  variants: "Fields",
  json: "JSON",
};
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
export const SECRET = /^secret:([A-Za-z_][\w-]*)$/;

/** JSON is last, and shows any value. */
export function modesOf(schema: Schema, plain: boolean): Mode[] {
  const modes = membersOf(schema).map((member): Mode => {
    const kind = kindOf(member);
    const name =
      member.type === "boolean" ? "True or false" : member.format === "expression" ? "Expression" : NAMES[kind];
    return { name, kind, schema: member };
  });
  const text = modes.find((mode) => mode.kind === "text");
  if (text && !text.schema["x-language"]) modes.push({ name: "Long text", kind: "lines", schema: text.schema });
  if (!plain && !text && modes[0]?.kind !== "code") modes.push({ name: "Template", kind: "template", schema });
  const secret: Mode = { name: "Secret", kind: "secret", schema };
  if (schema["x-secret"]) modes.unshift(secret);
  else if (text && !plain && !text.schema["x-language"]) modes.push(secret);
  modes.push({ name: "JSON", kind: "json", schema });
  return modes.filter((mode, at) => modes.findIndex((other) => other.name === mode.name) === at);
}

/** Whether the mode's control can show the value, with nothing left out. */
export function shows({ kind, schema }: Mode, value: Json | undefined): boolean {
  if (value === undefined || kind === "json") return true;
  const isText = typeof value === "string";
  const isLine = isText && !/[\r\n]/.test(value);
  switch (kind) {
    case "text":
      return isLine || (isText && Boolean(schema["x-language"]));
    case "lines":
    case "template":
      return isText;
    case "code":
      return isText || isNumber(value) || typeof value === "boolean";
    case "secret":
      return isText && (value === "" || SECRET.test(value));
    case "number":
      return isNumber(value) || isLine;
    case "choice":
      return choicesOf(schema).some((choice) => same(choice, value));
    case "list":
      return Array.isArray(value);
    default:
      return isObject(value);
  }
}

/** The mode that was picked, for as long as it can show the value; otherwise the one that suits it best. */
export function modeFor(modes: Mode[], value: Json | undefined, picked?: string): Mode {
  const able = modes.filter((mode) => shows(mode, value));
  const find = (kind: Mode["kind"]) => able.find((mode) => mode.kind === kind);
  const byText =
    typeof value === "string" && value !== ""
      ? (find("secret") ??
        find("choice") ??
        find("text") ??
        (/\{\{|^secret:/.test(value) ? find("template") : undefined))
      : undefined;
  return able.find((mode) => mode.name === picked) ?? byText ?? (able[0] as Mode);
}

/** A number, with its digits, if the text is one. Other text is kept, for the check to judge. */
export function numberOrText(text: string): Json {
  return NUMBER.test(text) ? parse(text) : text;
}

/** As much of a value as another mode can hold. */
export function converted(value: Json | undefined, mode: Mode): Json | undefined {
  if (mode.kind === "number" && typeof value === "string") value = numberOrText(value);
  if (shows(mode, value)) return value;
  if (mode.kind === "list") return typeof value === "string" && value ? [value] : [];
  const parts = Array.isArray(value) ? value : [value];
  const text = parts.length === 1 && !isObject(parts[0]) ? String(parts[0] ?? "") : undefined;
  return text !== undefined && shows(mode, text) ? text : undefined;
}
