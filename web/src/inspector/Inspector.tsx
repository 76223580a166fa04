import { useEffect, useMemo, useRef } from "react";
import type { Draft, Outline, StepDocument, StepPath } from "../api/drafts";
import { isObject, type JsonObject } from "../api/json";
import { useNodes } from "../api/nodes";
import { ScopeContext } from "../code/scope";
import { TryStep } from "../data/TryStep";
import { idOf, stepAt } from "../flow/steps";
import { under } from "../form/control";
import { NameInput } from "../form/NameInput";
import { Help, Problems } from "../form/notes";
import { SchemaForm } from "../form/SchemaForm";
import { withKey } from "../form/schemas";
import { Awaiting } from "../ui/states";
import "./inspector.css";
import { marked, useKeys } from "./keys";
import { LoopOutput } from "./LoopOutput";
import { Reconfigure } from "./Reconfigure";

export { FlowInspector } from "./FlowInspector";

interface InspectorProps {
  draft: Draft;
  path: StepPath;
  outline: Outline;
  runId?: string | null;
  readOnly?: boolean;
  onChange: (step: StepDocument) => void;
  onRename: (id: string) => void;
}

const MARKS = { from: { "x-templates": true } };

/** One step: its node's settings, and the keys that every step has. */
export function Inspector(props: InspectorProps) {
  const { draft, path, runId } = props;
  const scope = useMemo(() => ({ draft, path, runId }), [draft, path, runId]);
  const step = stepAt(draft.document, path);
  return <ScopeContext value={scope}>{step && <Step key={path} {...props} step={step} />}</ScopeContext>;
}

function Step({
  draft,
  path,
  step,
  outline,
  runId,
  readOnly,
  onChange,
  onRename,
}: InspectorProps & { step: StepDocument }) {
  const nodes = useNodes();
  const { data: keys, error } = useKeys();
  const node = nodes.get(String(step.type));
  const config = step.config ?? {};
  // Without a node's schema, `type` and `config` are edited as two more keys of the step.
  const hasForm = node !== undefined && isObject(config);
  const takesBody = outline.steps[path]?.takes_body;
  const hidden = [
    "steps",
    ...(hasForm ? ["type", "config"] : []),
    ...(takesBody || !("output" in step) ? ["output"] : []),
  ];
  const problems = outline.problems.filter((problem) => problem.step === path);
  const ofKeys = problems.filter(({ trail }) => trail.length && !hidden.includes(String(trail[0])));
  const ofWhole = problems.filter(
    (problem) =>
      !ofKeys.includes(problem) && !(takesBody ? ["config", "output"] : ["config"]).includes(String(problem.trail[0])),
  );
  const configure = (next: JsonObject) =>
    onChange(withKey(step, "config", Object.keys(next).length ? next : undefined));

  // A reply that comes late must go to the step as it is by then, or nowhere if another is on show.
  const latest = useRef<typeof configure>(undefined);
  useEffect(() => {
    latest.current = configure;
    return () => (latest.current = undefined);
  });

  return (
    <section className="inspector" aria-label="Step settings">
      <header>
        <div className="row">
          <fieldset className="form grow" disabled={readOnly}>
            <NameInput label="Step id" name={idOf(path)} onRename={onRename} />
          </fieldset>
          <TryStep draft={draft} path={path} runId={runId} />
        </div>
        {node && <Help text={`\`${node.type}\` · ${node.summary}`} />}
        <Problems problems={ofWhole} />
      </header>
      {hasForm && (
        <div className="inspector-part">
          <h3>Settings</h3>
          {!Object.keys({ ...node.settings.properties, ...config }).length && <Help text="This node has none." />}
          <SchemaForm
            key={node.type}
            schema={node.settings}
            value={config}
            onChange={configure}
            problems={under(problems, "config")}
            readOnly={readOnly}
          />
          {node.reconfigures && !readOnly && (
            <Reconfigure
              file={draft.file}
              path={path}
              step={step}
              runId={runId}
              onFitted={(next) => latest.current?.(next)}
            />
          )}
        </div>
      )}
      {keys && nodes.size ? (
        <div className="inspector-part">
          <h3>Step</h3>
          {takesBody && (
            <LoopOutput {...{ draft, path, runId, step, readOnly, onChange }} schema={keys.step} problems={problems} />
          )}
          <SchemaForm
            key={String(hasForm)}
            schema={marked(keys.step, MARKS)}
            value={step}
            onChange={onChange}
            problems={ofKeys}
            leading={["label"]}
            hidden={hidden}
            readOnly={readOnly}
            plain
          />
        </div>
      ) : (
        <Awaiting error={error} />
      )}
      {node && node.description.includes("\n\n") && (
        <details className="inspector-part">
          <summary>About this node</summary>
          {node.description
            .split("\n\n")
            .slice(1)
            .map((paragraph, at) => (
              <Help key={at} text={paragraph} />
            ))}
        </details>
      )}
    </section>
  );
}
