/** The controls of values that grow: lists and mappings. */

import { ArrowUp, Plus, Trash2 } from "lucide-react";
import { useContext } from "react";
import type { Json, JsonObject } from "../api/json";
import type { Schema } from "../api/nodes";
import { IconButton } from "../ui/IconButton";
import { toast } from "../ui/toast";
import { type ControlProps, FormContext, under } from "./control";
import { Field } from "./Field";
import { NameInput } from "./NameInput";
import { asSchema, blank, withKey } from "./schemas";

export function AddButton({ label, onClick }: { label: string; onClick: () => void }) {
  if (useContext(FormContext).readOnly) return null;
  return (
    <button type="button" className="form-add" aria-label={`Add to ${label}`} onClick={onClick}>
      <Plus /> Add
    </button>
  );
}

/** The names that a setting's expressions have are also those of its parts. */
function partOf(whole: Schema, part: unknown): Schema {
  return { "x-names": whole["x-names"], ...asSchema(part) };
}

export function ListControl({ label, schema, value = [], onChange, problems }: ControlProps<Json[]>) {
  const items = partOf(schema, schema.items);
  return (
    <div className="form-items" data-style={schema["x-style"]}>
      {value.map((item, at) => (
        <Field
          key={at}
          title={<span className="muted">{at + 1}</span>}
          label={`${label} ${at + 1}`}
          schema={items}
          value={item}
          onChange={(next) => onChange(value.with(at, next === undefined ? blank(items) : next))}
          problems={under(problems, at)}
          required
          actions={
            <>
              {at > 0 && (
                <IconButton
                  icon={ArrowUp}
                  label={`Move ${label} ${at + 1} up`}
                  onClick={() => onChange(value.toSpliced(at, 1).toSpliced(at - 1, 0, item))}
                />
              )}
              <IconButton
                icon={Trash2}
                label={`Remove ${label} ${at + 1}`}
                onClick={() => onChange(value.toSpliced(at, 1))}
              />
            </>
          }
        />
      ))}
      <AddButton label={label} onClick={() => onChange([...value, blank(items)])} />
    </div>
  );
}

export function MappingControl({ label, schema, value = {}, onChange, problems }: ControlProps<JsonObject>) {
  const items = partOf(schema, schema.additionalProperties);
  const entries = Object.entries(value);
  function rename(old: string, name: string) {
    if (Object.hasOwn(value, name)) return toast(`${label} already has "${name}".`);
    onChange(Object.fromEntries(entries.map(([key, item]) => [key === old ? name : key, item])));
  }
  function add() {
    let name = "name";
    for (let count = 2; Object.hasOwn(value, name); count++) name = `name_${count}`;
    onChange(withKey(value, name, blank(items)));
  }
  return (
    <div className="form-items">
      {entries.map(([key, item], at) => (
        <Field
          key={at}
          title={<NameInput label={`Name ${at + 1} in ${label}`} name={key} onRename={(name) => rename(key, name)} />}
          label={`${label} ${key}`}
          schema={items}
          value={item}
          onChange={(next) => onChange(withKey(value, key, next === undefined ? blank(items) : next))}
          problems={under(problems, key)}
          required
          actions={
            <IconButton
              icon={Trash2}
              label={`Remove ${label} ${key}`}
              onClick={() => onChange(withKey(value, key, undefined))}
            />
          }
        />
      ))}
      <AddButton label={label} onClick={add} />
    </div>
  );
}
