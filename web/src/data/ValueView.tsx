import { useState } from "react";
import { isObject, type Json, type JsonObject } from "../api/json";
import type { Carried, Column } from "../api/steps";
import { Empty } from "../ui/states";
import "./data.css";
import { Grid } from "./Grid";
import { JsonTree } from "./JsonTree";
import { PAGE, Pager } from "./Pager";

/** Any value that the browser has whole. */
export function ValueView({ value = null }: { value: Json | undefined }) {
  const [wanted, setStart] = useState(0);
  if (!Array.isArray(value)) return <CarriedView carried={{ kind: "value", value }} />;
  const start = wanted < value.length ? wanted : 0;
  const page: Carried = { kind: "list", value: value.slice(start, start + PAGE), total: value.length };
  return <CarriedView carried={page} start={start} onGo={setStart} />;
}

interface Props {
  carried: Carried;
  /** Where its page starts. */
  start?: number;
  /** Without it there is only this page. */
  onGo?: (start: number) => void;
}

export function CarriedView({ carried, start = 0, onGo }: Props) {
  const [asJson, setAsJson] = useState(false);
  if (carried.kind === "not_kept") {
    return <Empty title="Not kept">{carried.reason.replace(/^./, (first) => first.toUpperCase())}.</Empty>;
  }
  const tree = (
    <div className="data-tree">
      <JsonTree value={carried.value} start={start} />
    </div>
  );
  if (carried.kind === "value") return <div className="data-scroll">{tree}</div>;
  const { value, total } = carried;
  const columns = carried.kind === "table" ? carried.columns : columnsOf(value);
  return (
    <div className="data-view">
      <div className="data-scroll" key={start} tabIndex={0} role="group" aria-label="Rows">
        {columns.length && !asJson ? <Grid rows={value as JsonObject[]} columns={columns} start={start} /> : tree}
      </div>
      <footer className="data-bar">
        {columns.length > 0 && (
          <div className="data-switch">
            {["Table", "JSON"].map((form, at) => (
              <button key={form} type="button" aria-pressed={asJson === !!at} onClick={() => setAsJson(!!at)}>
                {form}
              </button>
            ))}
          </div>
        )}
        <span className="grow muted clipped">
          {extent(start, value.length, total, columns.length ? "row" : "item")}
        </span>
        {onGo && total > PAGE && <Pager start={start} total={total} onGo={onGo} />}
      </footer>
    </div>
  );
}

/** None, unless every item is a record. */
function columnsOf(items: Json[]): Column[] {
  const names = items.every(isObject) ? new Set(items.flatMap(Object.keys)) : [];
  return [...names].map((name) => ({ name, type: "" }));
}

function extent(start: number, length: number, total: number, unit: string): string {
  const all = `${total.toLocaleString("en")} ${unit}${total === 1 ? "" : "s"}`;
  return length < total
    ? `${(start + 1).toLocaleString("en")}–${(start + length).toLocaleString("en")} of ${all}`
    : all;
}
