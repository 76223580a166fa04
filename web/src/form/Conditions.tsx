import { Trash2 } from "lucide-react";
import { type ReactNode, useContext } from "react";
import { isObject, type Json, type JsonObject } from "../api/json";
import { IconButton } from "../ui/IconButton";
import { AddButton } from "./collections";
import { type ControlProps, FormContext, under } from "./control";
import { Field } from "./Field";
import { Problems } from "./notes";
import { TextControl } from "./scalars";
import { asSchema, withKey } from "./schemas";

const PARTS = ["field", "operator", "value", "id"];

/** Tests that each read as a sentence: a field, an operator and perhaps a value. */
export function Conditions({ label, schema, value = [], onChange, problems }: ControlProps<Json[]>) {
  const { readOnly } = useContext(FormContext);
  const items = asSchema(schema.items);
  const operators = (items.properties?.operator?.enum ?? []) as string[];
  const isSentence = (row: Json): row is JsonObject =>
    isObject(row) &&
    typeof (row.field ?? "") === "string" &&
    operators.includes(row.operator as string) &&
    Object.keys(row).every((key) => PARTS.includes(key));
  return (
    <div className="form-items">
      {value.map((row, at) => {
        const name = `${label} ${at + 1}`;
        const props = {
          label: name,
          schema: items,
          problems: under(problems, at),
          onChange: (next: Json | undefined) => onChange(value.with(at, next ?? {})),
          actions: !readOnly && (
            <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => onChange(value.toSpliced(at, 1))} />
          ),
        };
        return isSentence(row) ? (
          <Sentence key={at} {...props} value={row} />
        ) : (
          <Field key={at} {...props} title={at + 1} value={row} required />
        );
      })}
      <AddButton label={label} onClick={() => onChange([...value, { field: "", operator: operators[0], value: "" }])} />
    </div>
  );
}

function Sentence({
  label,
  schema,
  value = {},
  onChange,
  problems,
  actions,
}: ControlProps<JsonObject> & { actions: ReactNode }) {
  const { field = {}, operator = {} } = schema.properties ?? {};
  const withoutValue = operator["x-without-value"] as Json[];
  const hasValue = !withoutValue.includes(value.operator as string) || value.value !== undefined;
  function choose(name: string) {
    onChange(
      withKey({ ...value, operator: name }, "value", withoutValue.includes(name) ? undefined : (value.value ?? "")),
    );
  }
  return (
    <div className="form-condition">
      <div className="row">
        <div className="grow">
          <TextControl
            label={`${label} Field`}
            schema={{ ...field, default: "Field" }}
            value={value.field}
            onChange={(next) => onChange(withKey(value, "field", next))}
            problems={[]}
          />
        </div>
        {actions}
      </div>
      <select
        aria-label={`${label} Operator`}
        value={value.operator as string}
        onChange={({ target }) => choose(target.value)}
      >
        {(operator.enum as string[]).map((name) => (
          <option key={name} value={name}>
            {name.toLowerCase().replaceAll("_", " ")}
          </option>
        ))}
      </select>
      {hasValue && (
        <Field
          title="Value"
          label={`${label} Value`}
          schema={{}}
          value={value.value}
          onChange={(next) => onChange(withKey(value, "value", next))}
          problems={under(problems, "value")}
          required
        />
      )}
      <Problems problems={problems.filter(({ trail }) => !hasValue || trail[0] !== "value")} />
    </div>
  );
}
