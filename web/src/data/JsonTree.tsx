import { ChevronDown, ChevronRight } from "lucide-react";
import { useMemo, useState } from "react";
import { isObject, type Json } from "../api/json";
import { Scalar } from "./Scalar";

const AT_A_TIME = 100;
/** About so many lines are unfolded at first, whatever the size of the value. */
const FIRST_LINES = 300;

interface Props {
  value: Json | undefined;
  name?: string;
  /** The position of a list's first item. */
  start?: number;
  lines?: number;
}

export function JsonTree({ value, name, start = 0, lines = FIRST_LINES }: Props) {
  const keys = useMemo(() => (isObject(value) ? Object.keys(value) : null), [value]);
  const size = Array.isArray(value) ? value.length : (keys?.length ?? 0);
  const [chosen, setOpen] = useState<boolean>();
  const [shown, setShown] = useState(AT_A_TIME);
  const label = name !== undefined && <span className="data-key">{name}: </span>;
  if (!size) {
    return (
      <div className="data-line">
        {label}
        <Scalar value={value} quoted />
      </div>
    );
  }
  const isOpen = chosen ?? (name === undefined || size <= lines);
  const parts = value as Record<string, Json>;
  const Chevron = isOpen ? ChevronDown : ChevronRight;
  return (
    <div>
      <button type="button" className="data-fold" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Chevron />
        {label}
        <span className="muted">{`${size.toLocaleString("en")} ${keys ? "field" : "item"}${size > 1 ? "s" : ""}`}</span>
      </button>
      {isOpen && (
        <div className="data-branch">
          {Array.from({ length: Math.min(size, shown) }, (_, at) => {
            const key = keys?.[at] ?? String(at);
            return (
              <JsonTree key={key} name={keys ? key : String(start + at)} value={parts[key]} lines={lines / size} />
            );
          })}
          {size > shown && (
            <button type="button" className="data-more" onClick={() => setShown(shown + AT_A_TIME)}>
              Show more ({(size - shown).toLocaleString("en")} left)
            </button>
          )}
        </div>
      )}
    </div>
  );
}
