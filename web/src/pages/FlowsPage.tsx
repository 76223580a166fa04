import { Plus } from "lucide-react";
import { useState } from "react";
import { useGet } from "../api/client";
import { Awaiting, Empty } from "../ui/states";
import { BrokenFiles } from "./BrokenFiles";
import { FlowRow } from "./FlowRow";
import { type FlowList, type ListedFlow, type ListedRun, LIVE } from "./listed";
import { NewFlow } from "./NewFlow";
import "./pages.css";

export function FlowsPage() {
  const { data, error } = useGet<FlowList>("/flows", LIVE);
  const [search, setSearch] = useState("");
  const [isCreating, setCreating] = useState(false);
  const fits = (text: string) => text.toLowerCase().includes(search.trim().toLowerCase());
  const flows = data?.flows.filter((flow) => [flow.name, flow.file, flow.description ?? ""].some(fits)) ?? [];
  const broken = Object.entries(data?.problems ?? {}).filter(([file]) => fits(file));
  return (
    <div className="page">
      <header className="row">
        <h1 className="grow">Flows</h1>
        <input
          type="search"
          aria-label="Search flows"
          placeholder="Search flows"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
        <button type="button" className="primary" onClick={() => setCreating(true)}>
          <Plus /> New flow
        </button>
      </header>
      {!data && <Awaiting error={error} />}
      {flows.length > 0 && <FlowTable flows={flows} />}
      {broken.length > 0 && <BrokenFiles broken={broken} served={data?.flows ?? []} />}
      {data && flows.length + broken.length === 0 && (
        <div className="card">
          {search ? (
            <Empty title="No flow matches">Names, files and descriptions are searched.</Empty>
          ) : (
            <Empty title="No flows yet">
              A flow is a YAML file in the folder that is served.
              <button type="button" onClick={() => setCreating(true)}>
                Make the first one
              </button>
            </Empty>
          )}
        </div>
      )}
      {isCreating && <NewFlow onClose={() => setCreating(false)} />}
    </div>
  );
}

function FlowTable({ flows }: { flows: ListedFlow[] }) {
  const { data } = useGet<{ runs: Record<string, ListedRun[]> }>("/recent-runs", LIVE);
  const recent = new Map(Object.entries(data?.runs ?? {}));
  return (
    <table className="list card pages-table" aria-label="Flows">
      <thead>
        <tr>
          <th>Flow</th>
          <th style={{ width: "23%" }}>Triggers</th>
          <th style={{ width: "14%" }}>Next run</th>
          <th style={{ width: 204 }}>Recent runs</th>
          <th style={{ width: 128 }} aria-label="Actions" />
        </tr>
      </thead>
      <tbody>
        {flows.map((flow) => (
          <FlowRow key={flow.name} flow={flow} runs={recent.get(flow.name)} />
        ))}
      </tbody>
    </table>
  );
}
