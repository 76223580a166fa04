import { ChevronDown, ChevronRight } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import type { Draft, FlowDocument, Outline } from "../api/drafts";
import type { Schema } from "../api/nodes";
import { ScopeContext } from "../code/scope";
import { SchemaForm } from "../form/SchemaForm";
import { Awaiting } from "../ui/states";
import "./inspector.css";
import { marked, useKeys } from "./keys";
import { SECTIONS } from "./sections";

interface FlowInspectorProps {
  draft: Draft;
  outline: Outline;
  readOnly?: boolean;
  onChange: (document: FlowDocument) => void;
}

const TYPE = { enum: ["string", "number", "integer", "boolean", "array", "object"] };
const FIELD: Schema = {
  properties: {
    type: TYPE,
    description: { type: "string" },
    default: {},
    enum: { title: "Choices", type: "array" },
  },
};
/** The common part of JSON Schema. Other keys that are written are shown too. */
const INPUT: Schema = {
  properties: {
    type: TYPE,
    properties: { title: "Fields", type: "object", additionalProperties: FIELD },
    required: { type: "array", items: { type: "string" } },
  },
};
const MARKS = { input: INPUT, output: { "x-templates": true }, state: { "x-templates": true } };

/** The keys of a flow, but for the steps, which are on the canvas. */
export function FlowInspector({ draft, outline, readOnly, onChange }: FlowInspectorProps) {
  const { data: keys, error } = useKeys();
  const scope = useMemo(() => ({ draft, path: null }), [draft]);
  if (!keys) return <Awaiting error={error} />;
  const { document } = draft;
  const schema = marked(keys.flow, MARKS);
  const all = Object.keys({ ...schema.properties, ...document });
  const sectioned = ["description", ...SECTIONS.map(({ key }) => key)];
  const others = all.filter((key) => ![...sectioned, "steps", "on_failure"].includes(key));
  const problems = outline.problems.filter(({ step }) => step === null);
  const problemsOf = (shown: string[]) => problems.filter(({ trail }) => shown.includes(String(trail[0])));
  const loose = problems.filter(({ trail }) => ![...sectioned, ...others].includes(String(trail[0])));

  function form(shown: string[], faults = problemsOf(shown)) {
    const hidden = all.filter((key) => !shown.includes(key));
    return (
      <SchemaForm
        schema={schema}
        value={document}
        problems={faults}
        leading={shown}
        {...{ hidden, onChange, readOnly }}
        plain
      />
    );
  }
  return (
    <section key={draft.file} className="inspector" aria-label="Flow settings">
      <header>
        <h2>Flow</h2>
        <p className="form-help">Select a step to see its settings.</p>
      </header>
      <ScopeContext value={scope}>
        <div className="inspector-part">{form(["description"], [...loose, ...problemsOf(["description"])])}</div>
        {SECTIONS.map(({ key, title, summary }) => (
          <Fold key={key} title={title} summary={summary(document)} faults={problemsOf([key]).length}>
            {form([key])}
          </Fold>
        ))}
        <Fold
          title="Other"
          summary={others.filter((key) => key in document).join(", ") || "Name, limits, state, packages"}
          faults={problemsOf(others).length}
        >
          {form(others)}
        </Fold>
      </ScopeContext>
    </section>
  );
}

function Fold(props: { title: string; summary: string; faults: number; children: ReactNode }) {
  const { title, summary, faults, children } = props;
  const [isOpen, setOpen] = useState(faults > 0);
  return (
    <div className="inspector-fold">
      <button type="button" aria-label={`${title} section`} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {isOpen ? <ChevronDown /> : <ChevronRight />}
        <strong>{title}</strong>
        <span className="muted grow clipped" data-faulty={faults > 0}>
          {faults ? `${faults} ${faults === 1 ? "problem" : "problems"}` : summary}
        </span>
      </button>
      {isOpen && <div className="inspector-part">{children}</div>}
    </div>
  );
}
