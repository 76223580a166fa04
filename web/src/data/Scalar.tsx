import { useState } from "react";
import { Exact, type Json } from "../api/json";

const LONGEST_SHOWN = 300;

export function isNumber(value: Json | undefined): boolean {
  return typeof value === "number" || value instanceof Exact;
}

/** A value on one line. Only `quoted` text has quotation marks; null and empty text never look like text. */
export function Scalar({ value, quoted }: { value: Json | undefined; quoted?: boolean }) {
  const [isWhole, setWhole] = useState(false);
  if (value === undefined) return null;
  if (value === null) return <span className="data-absent">null</span>;
  if (value === "" && !quoted) return <span className="data-absent">empty text</span>;
  const isText = typeof value === "string";
  const text = isText && !quoted ? value : JSON.stringify(value);
  const kind = isText ? "text" : isNumber(value) ? "number" : typeof value;
  const isCut = text.length > LONGEST_SHOWN && !isWhole;
  return (
    <span className={`data-${kind}`}>
      {isCut ? `${text.slice(0, LONGEST_SHOWN)}…` : text}
      {isCut && quoted && (
        <button type="button" className="data-more" onClick={() => setWhole(true)}>
          Show all {text.length.toLocaleString("en")} characters
        </button>
      )}
    </span>
  );
}
