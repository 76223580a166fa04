import { Compartment, EditorState, Transaction } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { useContext, useLayoutEffect, useRef, useState } from "react";
import { toast } from "../ui/toast";
import "./code.css";
import { completion } from "./completion";
import { basics, behaviour } from "./editing";
import { type Language, LANGUAGES } from "./languages";
import { Preview } from "./Preview";
import { ScopeContext } from "./scope";

export type { Language };

export interface CodeFieldProps {
  /** Its accessible name. */
  label: string;
  value: string;
  onChange?: (value: string) => void;
  language: Language;
  multiline?: boolean;
  readOnly?: boolean;
  /** Names that only this setting has, such as `record`. */
  names?: string[];
  placeholder?: string;
}

const manner = new Compartment();
const syntax = new Compartment();

export function CodeField(props: CodeFieldProps) {
  const { label, value, onChange, language, multiline = false, readOnly = false, names = [], placeholder = "" } = props;
  const scope = useContext(ScopeContext);
  const [hasFocus, setHasFocus] = useState(false);
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latest = useRef({ value, onChange, scope, names });

  useLayoutEffect(() => {
    latest.current = { value, onChange, scope, names };
  });

  useLayoutEffect(() => {
    const report = EditorView.updateListener.of(({ docChanged, transactions, state }) => {
      const isOwn = transactions.some((each) => !each.annotation(Transaction.remote));
      if (docChanged && isOwn) latest.current.onChange?.(state.sliceDoc());
    });
    const doc = latest.current.value;
    // Otherwise an edit would turn the value's carriage returns into line feeds.
    const lineEnds = doc.includes("\r") ? EditorState.lineSeparator.of("\n") : [];
    const extensions = [basics, lineEnds, report, manner.of([]), syntax.of([])];
    const made = (view.current = new EditorView({ doc, extensions, parent: parent.current ?? undefined }));
    return () => made.destroy();
  }, []);

  useLayoutEffect(() => {
    const state = view.current?.state;
    if (!state || state.sliceDoc() === value) return;
    const annotations = [Transaction.remote.of(true), Transaction.addToHistory.of(false)];
    view.current?.dispatch({ changes: { from: 0, to: state.doc.length, insert: value }, annotations });
  }, [value]);

  useLayoutEffect(() => {
    const data = [{ autocomplete: completion(language === "expression", () => latest.current) }];
    const completing = ["expression", "template", "sql"].includes(language) && !readOnly;
    const effects = manner.reconfigure([
      behaviour({ label, language, multiline, readOnly, hint: placeholder }),
      completing ? EditorState.languageData.of(() => data) : [],
    ]);
    view.current?.dispatch({ effects });
  }, [label, language, multiline, readOnly, placeholder]);

  useLayoutEffect(() => {
    let isWanted = true;
    LANGUAGES[language]().then(
      (pack) => isWanted && view.current?.dispatch({ effects: syntax.reconfigure(pack) }),
      () => toast(`The colours for ${language} could not be loaded. Is the server still running?`),
    );
    return () => {
      isWanted = false;
    };
  }, [language]);

  const isTemplate = language === "template";
  const isComputed = isTemplate ? value.includes("{{") : language === "expression" && value.trim() !== "";
  return (
    <div
      className="code-field"
      data-multiline={multiline}
      data-prose={language === "text" || (isTemplate && !isComputed)}
      onFocus={() => setHasFocus(true)}
      onBlur={() => setHasFocus(false)}
    >
      <div ref={parent} />
      {hasFocus && isComputed && scope && (
        <Preview scope={scope} names={names} source={value} isTemplate={isTemplate} />
      )}
    </div>
  );
}
