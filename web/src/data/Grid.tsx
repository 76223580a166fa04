import { useState } from "react";
import type { JsonObject } from "../api/json";
import type { Column } from "../api/steps";
import { Dialog } from "../ui/Dialog";
import { JsonTree } from "./JsonTree";
import { isNumber, Scalar } from "./Scalar";

const COLUMNS_AT_A_TIME = 60;

/** One page of rows. A row's number opens it whole. */
export function Grid({ rows, columns, start }: { rows: JsonObject[]; columns: Column[]; start: number }) {
  const [width, setWidth] = useState(COLUMNS_AT_A_TIME);
  const [opened, setOpened] = useState<{ row: JsonObject; number: string }>();
  const shown = columns.slice(0, width).map((column) => ({
    ...column,
    className: rows.some((row) => isNumber(row[column.name])) ? "data-right" : undefined,
  }));
  return (
    <>
      <table className="data-grid">
        <thead>
          <tr>
            <th scope="col" aria-label="Row" />
            {shown.map(({ name, type, className }) => (
              <th key={name} scope="col" className={className} title={`${name} ${type}`}>
                {name} <small>{type.toLowerCase()}</small>
              </th>
            ))}
            <td>
              {columns.length > width && (
                <button type="button" className="data-more" onClick={() => setWidth(width + COLUMNS_AT_A_TIME)}>
                  More columns ({columns.length - width} left)
                </button>
              )}
            </td>
          </tr>
        </thead>
        <tbody>
          {rows.map((row, at) => {
            const number = (start + at + 1).toLocaleString("en");
            return (
              <tr key={at}>
                <th scope="row">
                  <button type="button" aria-label={`Open row ${number}`} onClick={() => setOpened({ row, number })}>
                    {number}
                  </button>
                </th>
                {shown.map(({ name, className }) => (
                  <td key={name} className={className}>
                    <Scalar value={Object.hasOwn(row, name) ? row[name] : undefined} />
                  </td>
                ))}
                <td aria-hidden />
              </tr>
            );
          })}
        </tbody>
      </table>
      {opened && (
        // React hands a dialog's "close" on to the dialogs around it unless it is stopped.
        <span {...{ onClose: (event: Event) => event.stopPropagation() }}>
          <Dialog title={`Row ${opened.number}`} onClose={() => setOpened(undefined)}>
            <div className="data-tree">
              <JsonTree value={opened.row} />
            </div>
          </Dialog>
        </span>
      )}
    </>
  );
}
