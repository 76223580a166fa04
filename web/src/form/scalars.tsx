/** The controls of single values. */

import { useContext, useState } from "react";
import { useGet } from "../api/client";
import { isObject, type Json, parse } from "../api/json";
import { CodeField, type Language } from "../code/CodeField";
import { links } from "../links";
import { type ControlProps, FormContext } from "./control";
import { numberOrText, SECRET } from "./modes";
import { choicesOf, same } from "./schemas";

const LANGUAGES: Language[] = ["sql", "python", "javascript", "typescript", "json", "template"];

function asText(value: Json | undefined): string {
  return isObject(value) || Array.isArray(value) ? JSON.stringify(value) : value === undefined ? "" : String(value);
}

export function TextControl({ label, schema, value, onChange, multiline }: ControlProps & { multiline?: boolean }) {
  const { plain, readOnly } = useContext(FormContext);
  const shown = { value: asText(value), placeholder: asText(schema.default), readOnly };
  const marked = String(schema["x-language"] ?? "").toLowerCase();
  if (plain && schema.format !== "expression") {
    const Box = multiline ? "textarea" : "input";
    return <Box aria-label={label} {...shown} onChange={(event) => onChange(event.target.value)} />;
  }
  const usual = schema.format === "expression" ? "expression" : schema.format === "code" ? "text" : "template";
  return (
    <CodeField
      label={label}
      {...shown}
      onChange={onChange}
      language={LANGUAGES.find((language) => language === marked) ?? usual}
      multiline={multiline || Boolean(marked) || schema.format === "code" || shown.value.includes("\n")}
      names={schema["x-names"] as string[] | undefined}
    />
  );
}

/** Not `type="number"`, which would round long numbers and refuse `90s`. */
export function NumberControl({ label, schema, value, onChange }: ControlProps) {
  return (
    <input
      aria-label={label}
      value={asText(value)}
      placeholder={asText(schema.default)}
      onChange={({ target }) => onChange(target.value ? numberOrText(target.value) : undefined)}
    />
  );
}

export function ChoiceControl({ label, schema, value, onChange }: ControlProps) {
  const choices = choicesOf(schema);
  const notes = (schema["x-options"] ?? []) as { value: Json; description: string }[];
  function caption(choice: Json): string {
    const note = notes.find((each) => same(each.value, choice))?.description;
    return note && note !== choice ? `${asText(choice)}: ${note}` : asText(choice);
  }
  return (
    <select
      aria-label={label}
      data-unset={value === undefined || undefined}
      value={choices.findIndex((choice) => same(choice, value))}
      onChange={({ target }) => onChange(choices[Number(target.value)])}
    >
      <option value={-1}>{schema.default === undefined ? "Not set" : `${asText(schema.default)} (default)`}</option>
      {choices.map((choice, at) => (
        <option key={at} value={at}>
          {caption(choice)}
        </option>
      ))}
    </select>
  );
}

export function SecretControl({ label, value, onChange }: ControlProps) {
  const { data, error } = useGet<{ names: string[] }>("/secrets");
  const stored = data?.names ?? [];
  const name = SECRET.exec(asText(value))?.[1] ?? "";
  // The store has each name in small letters, with _ for -.
  const isMissing = data && !stored.includes(name.toLowerCase().replaceAll("-", "_"));
  return (
    <div className="row">
      <select
        className="grow"
        aria-label={label}
        data-unset={!name || undefined}
        value={name}
        onChange={({ target }) => onChange(target.value ? `secret:${target.value}` : undefined)}
      >
        <option value="">{error?.message ?? (data && !stored.length ? "No secrets yet" : "Choose a secret")}</option>
        {name && !stored.includes(name) && (
          <option value={name}>{isMissing ? `${name} (not in the store)` : name}</option>
        )}
        {stored.map((each) => (
          <option key={each}>{each}</option>
        ))}
      </select>
      <a href={`#${links.secrets}`} target="_blank" rel="noreferrer">
        Secrets
      </a>
    </div>
  );
}

/** Text that is not yet JSON stays here, and the value stays as it was. */
export function JsonControl({ label, value, onChange }: ControlProps) {
  const { readOnly } = useContext(FormContext);
  const [typed, setTyped] = useState<{ text: string; value: Json | undefined; fault?: string }>();
  const current = typed && same(typed.value, value) ? typed : undefined;
  function type(text: string) {
    let read;
    try {
      read = text.trim() ? parse(text) : undefined;
    } catch (error) {
      return setTyped({ text, value, fault: (error as Error).message });
    }
    setTyped({ text, value: read });
    onChange(read);
  }
  const text = current?.text ?? JSON.stringify(value, null, 2) ?? "";
  return (
    <>
      <CodeField label={label} language="json" multiline readOnly={readOnly} value={text} onChange={type} />
      {current?.fault && <p className="form-problem">Not applied, as it is not JSON: {current.fault}</p>}
    </>
  );
}
