import { Play } from "lucide-react";
import { type FormEvent, useEffect, useRef, useState } from "react";
import { call } from "../api/client";
import { isObject, type Json, type JsonObject, parse } from "../api/json";
import type { Schema } from "../api/nodes";
import { CodeField } from "../code/CodeField";
import { SchemaForm } from "../form/SchemaForm";
import { Dialog } from "../ui/Dialog";
import { Alert } from "../ui/states";
import { Tabs } from "../ui/Tabs";
import { useAction } from "../ui/useAction";
import "./runs.css";

/** The browser gives a site about 5 MB in all. */
const LONGEST_REMEMBERED = 100_000;
const VIEWS = ["Form", "JSON"] as const;

interface Props {
  name: string;
  /** The flow's `input`. */
  schema?: Schema | JsonObject | null;
  onStarted: (runId: string) => void;
  onClose: () => void;
}

export function RunDialog({ name, schema, onStarted, onClose }: Props) {
  const key = `levada.input.${name}`;
  const hasForm = isObject(schema?.properties);
  const [text, setText] = useState(() => localStorage.getItem(key) ?? (hasForm ? "{}" : ""));
  const { value, fault } = read(text);
  const [view, setView] = useState<(typeof VIEWS)[number]>(hasForm && isObject(value) ? "Form" : "JSON");
  const start = useAction(async () => {
    if (fault) throw new Error(fault);
    const path = `/flows/${encodeURIComponent(name)}/runs?keep_tables=true`;
    const { run_id } = await call<{ run_id: string }>("POST", path, value);
    if (text.length <= LONGEST_REMEMBERED) localStorage.setItem(key, text);
    onStarted(run_id);
  });
  const form = useRef<HTMLFormElement>(null);
  // After the dialog has given the focus to the first control, which may be only a field's switch.
  useEffect(() => form.current?.querySelector<HTMLElement>("input, [contenteditable], [type=submit]")?.focus(), []);
  function submit(event: FormEvent) {
    event.preventDefault();
    start.run();
  }
  return (
    <Dialog title={`Run ${name}`} onClose={onClose}>
      <form ref={form} className="stack" noValidate onSubmit={submit}>
        {hasForm ? (
          <Tabs tabs={VIEWS} value={view} onChange={setView} />
        ) : (
          <span className="muted">The input, as JSON. Steps know it as “trigger”.</span>
        )}
        <div className="runs-input">
          {view === "JSON" ? (
            <CodeField label="Input" language="json" multiline value={text} onChange={setText} placeholder="No input" />
          ) : isObject(value) || !text.trim() ? (
            <SchemaForm
              plain
              schema={schema as Schema}
              value={(value ?? {}) as JsonObject}
              onChange={(next) => setText(JSON.stringify(next, null, 2))}
            />
          ) : (
            <Alert>{fault ?? "The form shows only an object."} Mend it under JSON.</Alert>
          )}
        </div>
        {start.error && <Alert>{start.error}</Alert>}
        <footer className="row runs-actions">
          <button type="submit" className="primary" disabled={start.busy}>
            <Play /> Start run
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

function read(text: string): { value?: Json; fault?: string } {
  try {
    return { value: text.trim() ? parse(text) : undefined };
  } catch (error) {
    return { fault: `The input is not JSON: ${(error as Error).message}.` };
  }
}
