import { ChevronDown, ChevronRight } from "lucide-react";
import { useContext, useState } from "react";
import type { Json, JsonObject } from "../api/json";
import type { Schema } from "../api/nodes";
import { type ControlProps, FormContext, under } from "./control";
import { grown, withCounted } from "./counts";
import { Field } from "./Field";
import { Help, Problems } from "./notes";
import { ChoiceControl, JsonControl } from "./scalars";
import {
  alternativesOf,
  isConditions,
  omitting,
  propertiesOf,
  same,
  tagOf,
  titleOf,
  valueAt,
  withKey,
} from "./schemas";

/** A group of no more settings than this is never folded. */
const FEW = 3;

interface GroupProps extends ControlProps<JsonObject> {
  /** Keys that are shown even when unset. */
  leading?: string[];
  /** Keys of the value that are edited elsewhere. */
  hidden?: string[];
}

/** Named settings: those that are required or set come first, and the rest are folded. */
export function Group({ label, schema, value = {}, onChange, problems, leading = [], hidden = [] }: GroupProps) {
  const { readOnly } = useContext(FormContext);
  const properties = propertiesOf(omitting(schema, hidden));
  const alternatives = alternativesOf(schema);
  const required = Array.isArray(schema.required) ? schema.required : [];
  const isSet = (key: string) => grown(schema, value, key) !== undefined;
  const optional = [...properties.keys()].filter((key) => !required.includes(key) && !alternatives.includes(key));

  // Fixed at the start, so that no field moves or goes while it is being typed in.
  const [first] = useState(() => {
    const isBare = !leading.length && optional.length === properties.size && !optional.some(isSet);
    const shown = properties.size <= FEW ? optional : isBare ? optional.slice(0, FEW) : leading;
    return optional.filter((key) => shown.includes(key) || isSet(key));
  });
  const [touched, setTouched] = useState<string[]>([]);
  const [isOpen, setOpen] = useState(false);
  const [picked, setPicked] = useState(
    alternatives.find((key) => isConditions(properties.get(key))) ?? alternatives[0],
  );
  const [putAside, setPutAside] = useState<JsonObject>({});

  const chosen = alternatives.some(isSet) ? alternatives.filter(isSet) : alternatives.filter((key) => key === picked);
  const rest = optional.filter((key) => !first.includes(key));
  const unknown = Object.keys(value).filter((key) => !properties.has(key) && !hidden.includes(key));
  const stays = (key: string) => isSet(key) || touched.includes(key) || under(problems, key).length > 0;
  const stray = problems.filter(
    ({ trail }) => trail.length && ![...properties.keys(), ...unknown].includes(String(trail[0])),
  );

  function change(key: string, part: Json | undefined) {
    if (!touched.includes(key)) setTouched([...touched, key]);
    if (alternatives.includes(key)) setPicked(key);
    // Empty text is kept only where it says something that no text does not.
    const isUnset = part === "" && !required.includes(key) && !properties.get(key)?.default && properties.has(key);
    onChange(withCounted(schema, value, key, isUnset ? undefined : part));
  }
  function choose(key: string) {
    setPicked(key);
    setPutAside({ ...putAside, ...Object.fromEntries(chosen.map((each) => [each, value[each]])) });
    const others = alternatives
      .filter((each) => each !== key)
      .reduce((kept, each) => withKey(kept, each, undefined), value);
    const next = withKey(others, key, valueAt(value, key) ?? valueAt(putAside, key));
    if (!same(next, value)) onChange(next);
  }
  function field(key: string) {
    if (readOnly && !stays(key)) return null;
    const part = withLanguage(properties.get(key) ?? {}, schema, value);
    const title = properties.has(key) ? titleOf(key, part) : key;
    return (
      <Field
        key={key}
        title={
          <>
            {title}
            {required.includes(key) && <abbr title="required"> *</abbr>}
          </>
        }
        label={`${label} ${title}`.trim()}
        schema={part}
        value={grown(schema, value, key)}
        onChange={(next) => change(key, next)}
        problems={under(problems, key)}
        required={required.includes(key) || (chosen.length === 1 && chosen[0] === key)}
      />
    );
  }
  return (
    <div className="form-group">
      <Problems problems={stray} />
      {[...properties.keys()].filter((key) => required.includes(key)).map(field)}
      {alternatives.length > 0 && !readOnly && (
        <div className="form-choice" role="group" aria-label={`${label} one of`.trim()}>
          {alternatives.map((key) => (
            <button key={key} type="button" aria-pressed={chosen.includes(key)} onClick={() => choose(key)}>
              {titleOf(key, properties.get(key))}
            </button>
          ))}
        </div>
      )}
      {[...chosen, ...first, ...unknown].map(field)}
      {rest.filter((key) => isOpen || stays(key)).map(field)}
      {!readOnly && (isOpen || !rest.every(stays)) && (
        <button type="button" className="form-more" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? <ChevronDown /> : <ChevronRight />}
          {isOpen ? "Fewer settings" : `More settings (${rest.filter((key) => !stays(key)).length})`}
        </button>
      )}
    </div>
  );
}

/** Code may be in the language that another setting names. */
function withLanguage(part: Schema, group: Schema, value: JsonObject): Schema {
  const key = part["x-language-from"];
  return typeof key === "string" ? { ...part, "x-language": value[key] ?? group.properties?.[key]?.default } : part;
}

/** One of several groups, as a tag says. */
export function Variants(props: ControlProps<JsonObject>) {
  const { label, schema, value = {}, onChange, problems } = props;
  const tag = tagOf(schema) as string;
  const variants = new Map(schema.anyOf?.map((variant) => [variant.properties?.[tag]?.enum?.[0], variant]));
  const variant = variants.get(value[tag]);
  function choose(next: Json | undefined) {
    // Only the old variant's own settings go: a key that neither knows is not ours to drop.
    const isOld = (key: string) => variant?.properties?.[key] && !variants.get(next)?.properties?.[key];
    const kept = Object.entries(value).filter(([key]) => next === undefined || !isOld(key));
    onChange(withKey(Object.fromEntries(kept), tag, next));
  }
  return (
    <div className="form-variants">
      <ChoiceControl
        label={`${label} ${titleOf(tag)}`}
        schema={{ enum: [...variants.keys()] as Json[] }}
        value={value[tag]}
        onChange={choose}
        problems={[]}
      />
      <Help text={variant?.properties?.[tag]?.description} />
      {variant && <Group key={String(value[tag])} {...props} schema={variant} hidden={[tag]} />}
      {!variant && Object.keys(value).length > 0 && <JsonControl {...props} />}
      {!variant && <Problems problems={problems.filter(({ trail }) => trail.length)} />}
    </div>
  );
}
