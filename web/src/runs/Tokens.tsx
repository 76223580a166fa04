import type { Usage } from "./types";

const COUNTS = ["calls", "input_tokens", "output_tokens"] as const;

export function Tokens({ usage }: { usage: Usage[] }) {
  const cells = (rows: Usage[]) =>
    COUNTS.map((count) => <td key={count}>{rows.reduce((sum, row) => sum + row[count], 0).toLocaleString("en")}</td>);
  return (
    <table className="list runs-tokens">
      <thead>
        <tr>
          {["Step", "Model", "Calls", "Input tokens", "Output tokens"].map((title) => (
            <th key={title}>{title}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {usage.map((row) => (
          <tr key={`${row.step} ${row.model}`}>
            <td>{row.step}</td>
            <td>{row.model}</td>
            {cells([row])}
          </tr>
        ))}
      </tbody>
      <tfoot>
        <tr>
          <td>In all</td>
          <td />
          {cells(usage)}
        </tr>
      </tfoot>
    </table>
  );
}
