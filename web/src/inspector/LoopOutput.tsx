import { useMemo } from "react";
import type { Draft, Problem, StepDocument, StepPath } from "../api/drafts";
import type { Schema } from "../api/nodes";
import { ScopeContext } from "../code/scope";
import { SchemaForm } from "../form/SchemaForm";

interface LoopOutputProps {
  draft: Draft;
  path: StepPath;
  runId?: string | null;
  step: StepDocument;
  /** Of a step's keys. */
  schema: Schema;
  problems: Problem[];
  readOnly?: boolean;
  onChange: (step: StepDocument) => void;
}

/** Alone among a loop's keys, `output` sees the steps of its body. */
export function LoopOutput({ draft, path, runId, step, schema, problems, ...props }: LoopOutputProps) {
  const scope = useMemo(() => ({ draft, path: `${path}/`, runId }), [draft, path, runId]);
  return (
    <ScopeContext value={scope}>
      <SchemaForm
        {...props}
        schema={{ properties: { output: schema.properties?.output ?? {} } }}
        value={step}
        hidden={Object.keys(step).filter((key) => key !== "output")}
        problems={problems.filter(({ trail }) => trail[0] === "output")}
      />
    </ScopeContext>
  );
}
