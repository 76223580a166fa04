import { useMemo } from "react";
import type { Draft, FlowDocument, Outline } from "../api/drafts";
import type { Schema } from "../api/nodes";
import { ScopeContext } from "../code/scope";
import { SchemaForm } from "../form/SchemaForm";
import { Awaiting } from "../ui/states";
import "./inspector.css";
import { marked, useKeys } from "./keys";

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
  return (
    <section className="inspector" aria-label="Flow settings">
      <header>
        <h2>Flow</h2>
        <p className="form-help">Select a step to see its settings.</p>
      </header>
      <div className="inspector-part">
        {keys ? (
          <ScopeContext value={scope}>
            <SchemaForm
              key={draft.file}
              schema={marked(keys.flow, MARKS)}
              value={draft.document}
              onChange={onChange}
              problems={outline.problems.filter(({ step }) => step === null)}
              leading={["description", "input", "triggers", "output"]}
              hidden={["steps", "on_failure"]}
              readOnly={readOnly}
              plain
            />
          </ScopeContext>
        ) : (
          <Awaiting error={error} />
        )}
      </div>
    </section>
  );
}
