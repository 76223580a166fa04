import type { Problem } from "../api/drafts";
import type { JsonObject } from "../api/json";
import type { Schema } from "../api/nodes";
import { MappingControl } from "./collections";
import { FormContext } from "./control";
import "./form.css";
import { Group } from "./Group";
import { Problems } from "./notes";

interface SchemaFormProps {
  /** Of a mapping. */
  schema: Schema;
  value: JsonObject;
  onChange: (value: JsonObject) => void;
  /** Text is only text: there are no templates, except in a setting marked `x-templates`. */
  plain?: boolean;
  readOnly?: boolean;
  /** With trails that start at the value. */
  problems?: Problem[];
  /** Keys that are shown even when unset. */
  leading?: string[];
  /** Keys that are edited elsewhere. */
  hidden?: string[];
}

/** Only what is edited changes: an unset key stays unset, and a value that no control can show is edited as JSON. */
export function SchemaForm({ plain = false, readOnly = false, problems = [], onChange, ...props }: SchemaFormProps) {
  const shared = { ...props, problems, onChange: (value: unknown) => onChange(value as JsonObject) };
  return (
    <FormContext value={{ plain, readOnly }}>
      <fieldset className="form" disabled={readOnly}>
        <Problems problems={problems.filter(({ trail }) => !trail.length)} />
        {props.schema.properties ? <Group label="" {...shared} /> : <MappingControl label="Fields" {...shared} />}
      </fieldset>
    </FormContext>
  );
}
