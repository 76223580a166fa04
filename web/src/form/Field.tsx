import { X } from "lucide-react";
import { type ReactNode, useContext, useState } from "react";
import type { Json, JsonObject } from "../api/json";
import { IconButton } from "../ui/IconButton";
import { ListControl, MappingControl } from "./collections";
import { Conditions } from "./Conditions";
import { type ControlProps, FormContext } from "./control";
import { Group, Variants } from "./Group";
import { converted, type Mode, modeFor, modesOf } from "./modes";
import { Help, Problems } from "./notes";
import { ChoiceControl, JsonControl, NumberControl, SecretControl, TextControl } from "./scalars";
import { blank, isConditions, same } from "./schemas";

interface FieldProps extends ControlProps {
  title: ReactNode;
  /** It cannot be unset, and a group is shown before it has a value. */
  required?: boolean;
  /** Buttons at the end of its heading. */
  actions?: ReactNode;
}

const NESTED: Mode["kind"][] = ["list", "mapping", "group", "variants"];

/** One value, with its heading, the control that suits it, its help and its problems. */
export function Field({ title, required, actions, ...props }: FieldProps) {
  const { label, schema, value, onChange, problems } = props;
  const { plain, readOnly } = useContext(FormContext);
  const [picked, setPicked] = useState<string>();
  // A value that another mode cannot hold comes back with its own mode, until something is typed.
  const [switched, setSwitched] = useState<{ from: Json | undefined; to: Json | undefined }>();
  const modes = modesOf(schema, plain && !schema["x-templates"]);
  const mode = modeFor(modes, value, picked);
  const own = NESTED.includes(mode.kind) ? problems.filter(({ trail }) => !trail.length) : problems;

  function pick(name: string) {
    const isUnedited =
      switched && (same(value, switched.to) || (!switched.to && (!value || same(value, blank(schema)))));
    const from = isUnedited ? switched.from : value;
    const next = converted(from, modes.find((each) => each.name === name) as Mode);
    setSwitched({ from, to: next });
    setPicked(name);
    if (next !== value) onChange(next);
  }
  // The control that is being typed in stays, whatever the text comes to look like.
  function change(next: Json | undefined) {
    setPicked(mode.name);
    setSwitched(undefined);
    onChange(next);
  }
  return (
    <div
      className="form-field"
      data-kind={mode.kind}
      data-invalid={own.some((p) => p.severity === "error") || undefined}
    >
      <div className="form-heading">
        <span className="form-title">{title}</span>
        {!readOnly && (
          <select
            className="form-mode"
            aria-label={`Write ${label} as`}
            value={mode.name}
            onChange={({ target }) => pick(target.value)}
          >
            {modes.map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        )}
        {!readOnly && !required && value !== undefined && (
          <IconButton icon={X} label={`Unset ${label}`} onClick={() => onChange(undefined)} />
        )}
        {!readOnly && actions}
      </div>
      {NESTED.includes(mode.kind) && <Help text={schema.description} />}
      {mode.kind === "group" && value === undefined && !required ? (
        <button type="button" className="form-add" aria-label={`Set up ${label}`} onClick={() => change({})}>
          Set up
        </button>
      ) : (
        <FormContext value={{ readOnly, plain: plain && !schema["x-templates"] }}>
          <Control key={mode.name} kind={mode.kind} {...props} schema={mode.schema} onChange={change} />
        </FormContext>
      )}
      <Problems problems={own} />
      {!NESTED.includes(mode.kind) && <Help text={schema.description} />}
    </div>
  );
}

function Control({ kind, ...props }: ControlProps & { kind: Mode["kind"] }) {
  const ofList = props as ControlProps<Json[]>;
  const ofMapping = props as ControlProps<JsonObject>;
  switch (kind) {
    case "text":
    case "code":
    case "template":
      return <TextControl {...props} />;
    case "lines":
      return <TextControl {...props} multiline />;
    case "number":
      return <NumberControl {...props} />;
    case "choice":
      return <ChoiceControl {...props} />;
    case "secret":
      return <SecretControl {...props} />;
    case "list":
      return isConditions(props.schema) ? <Conditions {...ofList} /> : <ListControl {...ofList} />;
    case "mapping":
      return <MappingControl {...ofMapping} />;
    case "group":
      return <Group {...ofMapping} />;
    case "variants":
      return <Variants {...ofMapping} />;
    case "json":
      return <JsonControl {...props} />;
  }
}
