import { HighlightStyle, StreamLanguage, type StringStream, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { tags } from "@lezer/highlight";

export type Language = "expression" | "template" | "sql" | "python" | "javascript" | "typescript" | "json" | "text";

const TOKENS: [RegExp, string][] = [
  [/^[rf]?("(\\.|[^"\\])*"?|'(\\.|[^'\\])*'?)/, "string"],
  [/^\d[\d_.]*/, "number"],
  [/^\.[\p{L}_][\p{L}\p{N}_]*/u, "propertyName"],
  [/^(and|or|not|if|else|for|in|is|true|false|null)\b/, "keyword"],
  [/^[\p{L}_][\p{L}\p{N}_]*/u, "variableName.special"],
];

function expressionToken(stream: StringStream): string | null {
  const found = TOKENS.find(([pattern]) => stream.match(pattern));
  if (!found) stream.next();
  return found?.[1] ?? null;
}

const expression = StreamLanguage.define({ token: expressionToken });

const template = StreamLanguage.define({
  startState: () => ({ isOpen: false, depth: 0 }),
  // In plain text, a quote or a bracket starts no pair.
  languageData: { closeBrackets: { brackets: ["{"] } },
  token(stream, state) {
    if (!state.depth && stream.match(state.isOpen ? "}}" : "{{")) {
      state.isOpen = !state.isOpen;
      return "meta";
    }
    if (state.isOpen) {
      if (stream.peek() === "{") state.depth += 1;
      if (stream.peek() === "}" && state.depth) state.depth -= 1;
      return expressionToken(stream);
    }
    if (!stream.match("\\{{")) stream.next();
    return null;
  },
});

export const LANGUAGES: Record<Language, () => Promise<Extension>> = {
  expression: async () => expression,
  template: async () => template,
  text: async () => [],
  json: async () => (await import("@codemirror/lang-json")).json(),
  python: async () => (await import("@codemirror/lang-python")).python(),
  sql: async () => (await import("@codemirror/lang-sql")).sql(),
  javascript: async () => (await import("@codemirror/lang-javascript")).javascript(),
  typescript: async () => (await import("@codemirror/lang-javascript")).javascript({ typescript: true }),
};

export const colours = syntaxHighlighting(
  HighlightStyle.define([
    { tag: tags.keyword, color: "var(--code-keyword)" },
    { tag: tags.string, color: "var(--good)" },
    { tag: [tags.number, tags.bool, tags.null], color: "var(--wary)" },
    { tag: [tags.special(tags.variableName), tags.propertyName, tags.typeName], color: "var(--busy)" },
    { tag: tags.meta, color: "var(--accent)", fontWeight: "600" },
    { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  ]),
);
