import { useState } from "react";
import { Link } from "wouter";
import { useGet } from "../api/client";
import { links } from "../links";
import { Status } from "../ui/Status";
import { Moment } from "../ui/times";
import type { Run } from "./types";

const AT_A_TIME = 20;
const OPEN_REFRESH_MS = 3000;

export function Children({ ids }: { ids: string[] }) {
  const [shown, setShown] = useState(AT_A_TIME);
  return (
    <>
      <table className="list">
        <thead>
          <tr>
            {["Run", "Flow", "Status", "Started"].map((title) => (
              <th key={title}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {ids.slice(0, shown).map((id) => (
            <Child key={id} id={id} />
          ))}
        </tbody>
      </table>
      {ids.length > shown && (
        <button type="button" className="runs-more" onClick={() => setShown(shown + AT_A_TIME)}>
          Show more of the {ids.length.toLocaleString("en")}
        </button>
      )}
    </>
  );
}

// Asked for now and then, not followed: a browser opens only six connections to one server.
const whileOpen = (run?: Run) => (run?.ended_at ? 0 : OPEN_REFRESH_MS);

function Child({ id }: { id: string }) {
  const { data: run } = useGet<Run>(`/runs/${id}?output=false`, { refreshInterval: whileOpen });
  return (
    <tr>
      <td>
        <Link href={links.run(id)}>
          <code>{id}</code>
        </Link>
      </td>
      <td>{run?.flow}</td>
      <td>{run && <Status status={run.status} />}</td>
      <td>{run && <Moment at={run.started_at} />}</td>
    </tr>
  );
}
