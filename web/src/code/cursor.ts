/** Reading the text before the cursor, which is seldom a whole expression. */

const TEXT = String.raw`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`;
const WORD = String.raw`[\p{L}_][\p{L}\p{N}_]*`;
const WHOLE_WORD = new RegExp(`^${WORD}$`, "u");
const TOKENS = new RegExp(String.raw`${TEXT}|["'{}]`, "gs");
const TYPING = new RegExp(
  String.raw`(?<![\p{L}\p{N}_.])(?:(${WORD}(?:\.${WORD}|\[(?:-?\d+|${TEXT})\])*)\.)?(${WORD})?$`,
  "u",
);
const LONGEST_CHAIN = 500;

/** Of a template: what stands after a `{{` that is still open. */
export function openExpression(before: string): string | null {
  const openings = /\\?\{\{/g;
  for (let opening = openings.exec(before); opening; opening = openings.exec(before)) {
    if (opening[0] !== "{{") continue;
    const rest = before.slice(openings.lastIndex);
    const end = closing(rest);
    if (end === null) return rest;
    openings.lastIndex += end;
  }
  return null;
}

function closing(source: string): number | null {
  let depth = 0;
  for (const { 0: token, index } of source.matchAll(TOKENS)) {
    if (token === "{") depth += 1;
    else if (token === "}" && depth) depth -= 1;
    else if (source.startsWith("}}", index)) return index + 2;
  }
  return null;
}

/** `a.b[0].c` gives `{of: "a.b[0]", word: "c"}`. Null within quotes, a number, or after a call's dot. */
export function beingTyped(expression: string): { of: string; word: string } | null {
  if (/["']/.test(expression.replace(new RegExp(TEXT, "gs"), ""))) return null;
  const match = TYPING.exec(expression.slice(-LONGEST_CHAIN));
  return match && { of: match[1] ?? "", word: match[2] ?? "" };
}

/** How a field is reached: `.name`, or `["unit price"]`. */
export function accessor(field: string): string {
  return WHOLE_WORD.test(field) ? `.${field}` : `[${JSON.stringify(field)}]`;
}
