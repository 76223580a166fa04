/** Changing the names of steps within expressions, and nothing else in them. */

export type Renames = ReadonlyMap<string, string>;

const TEXT = String.raw`('''|"""|'|")(?:\\.|[^\\])*?\2`;
const NAME = String.raw`[\p{L}_][\p{L}\p{N}_]*`;
const TOKEN = new RegExp(String.raw`([rRfF]{0,2})${TEXT}|\d[\w]*|${NAME}`, "gsu");
const BRACE_OR_TEXT = new RegExp(String.raw`([{}])|${TEXT}`, "gs");
const PORTS_DOT = /(?<![\w.])ports\s*\.\s*$/;
const PORTS_KEY = /(?<![\w.])ports\s*\[\s*$/;
const CALL_OR_KEYWORD = /^\s*(\(|=(?!=))/;
const LOOKED_AROUND = 40;

export function inExpression(expression: string, renames: Renames): string {
  return expression.replace(TOKEN, (token, prefix: string | undefined, quote: string | undefined, at: number) => {
    const before = expression.slice(Math.max(0, at - LOOKED_AROUND), at);
    if (quote && /f/i.test(prefix ?? "")) return inFormatted(token, renames);
    const renamed = renames.get(quote ? token.slice(1, -1) : token);
    if (!renamed) return token;
    if (quote) return PORTS_KEY.test(before) ? quote + renamed + quote : token;
    if (before.trimEnd().endsWith(".")) return PORTS_DOT.test(before) ? renamed : token;
    return CALL_OR_KEYWORD.test(expression.slice(at + token.length)) ? token : renamed;
  });
}

/** What follows the last colon of a field, outside brackets and quotes, is its format. */
function inFormatted(text: string, renames: Renames): string {
  return text.replace(/\{\{|\{([^{}]*?)((?::[^{}\]'")]*)?)\}/g, (whole, field: string | undefined, format: string) =>
    field === undefined ? whole : `{${inExpression(field, renames)}${format}}`,
  );
}

export function inTemplate(template: string, renames: Renames): string {
  const opening = /(?<!\\)\{\{/g;
  let [result, done] = ["", 0];
  while (opening.exec(template)) {
    const [start, end] = [opening.lastIndex, closing(template, opening.lastIndex)];
    result += template.slice(done, start) + inExpression(template.slice(start, end), renames);
    done = opening.lastIndex = end;
  }
  return result + template.slice(done);
}

function closing(template: string, start: number): number {
  let depth = 0;
  for (const { 0: token, index } of template.slice(start).matchAll(BRACE_OR_TEXT)) {
    if (token === "{") depth += 1;
    else if (token === "}" && depth) depth -= 1;
    else if (template.startsWith("}}", start + index)) return start + index;
  }
  return template.length;
}
