/** How a field looks, and what its keys do. Tab is left to the browser. */

import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { colours, type Language } from "./languages";

const look = EditorView.theme({
  "&": { maxHeight: "var(--code-tallest)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "inherit", overflow: "auto", borderRadius: "5px" },
  ".cm-content": { minHeight: "var(--code-shortest)", padding: "4px 0", caretColor: "var(--text)" },
  ".cm-line": { padding: "0 8px" },
  ".cm-placeholder": { color: "var(--muted)" },
  ".cm-gutters": { border: "0", background: "var(--raised)", color: "var(--muted)" },
  ".cm-tooltip": {
    overflow: "hidden",
    border: "1px solid var(--line)",
    borderRadius: "6px",
    background: "var(--panel)",
    boxShadow: "var(--shadow)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": {
    maxWidth: "420px",
    maxHeight: "208px",
    font: "12.5px/20px var(--mono)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "3px 8px", lineHeight: "inherit" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": {
    background: "color-mix(in srgb, var(--accent) 18%, var(--panel))",
    color: "inherit",
  },
  ".cm-completionMatchedText": { color: "var(--accent)", fontWeight: "600", textDecoration: "none" },
  ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal" },
});

export const basics: Extension = [look, colours, history(), highlightSpecialChars()];

export interface Manner {
  label: string;
  language: Language;
  multiline: boolean;
  readOnly: boolean;
  hint: string;
}

export function behaviour({ label, language, multiline, readOnly, hint }: Manner): Extension {
  const isProgram = multiline && !["expression", "template", "text"].includes(language);
  // An input's Enter adds no line. Line breaks that a value has, or that are pasted, are kept.
  const oneLine = multiline ? [] : [{ key: "Enter", run: () => true, shift: () => true }];
  return [
    EditorView.contentAttributes.of({ "aria-label": label, "aria-multiline": String(multiline) }),
    EditorState.readOnly.of(readOnly),
    hint ? placeholder(hint) : [],
    isProgram ? [lineNumbers(), indentOnInput()] : EditorView.lineWrapping,
    indentUnit.of(language === "python" ? "    " : "  "),
    language === "text" ? [] : [closeBrackets(), bracketMatching(), autocompletion({ icons: false })],
    // Mod-Enter is the page's.
    keymap.of([...oneLine, ...closeBracketsKeymap, ...defaultKeymap.filter(({ key }) => key !== "Mod-Enter")]),
    keymap.of(historyKeymap),
  ];
}
