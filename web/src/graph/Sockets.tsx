import { Handle } from "@xyflow/react";
import { Plus } from "lucide-react";
import { use } from "react";
import type { StepPath } from "../api/drafts";
import { Actions } from "./actions";
import { type Face, SIDES } from "./cards";
import type { Socket } from "./shapes";

function hintOf({ role, name }: Socket): string {
  if (role === "after") return "Run after a step, without its data";
  if (name === "error" && role !== "input") return "When this step fails";
  return role === "input" ? `Input: ${name}` : `Output: ${name}`;
}

function additionOf(path: StepPath, { role, name }: Socket): string {
  if (role === "variable") return `Add a step within ${path}`;
  return `Add a step after ${name === "out" ? path : `${path}.${name}`}`;
}

export function Sockets({
  path,
  sockets,
  isConnectable,
}: {
  path: StepPath;
  sockets: Face["sockets"];
  isConnectable: boolean;
}) {
  const { addAfter } = use(Actions);
  const leadsOn = sockets.some(({ role, isWired }) => role === "port" && isWired);
  return sockets.map((socket) => {
    const { id, role, name, x, y, isWired } = socket;
    const isNamed = role === "variable" || (id !== "in:in" && id !== "out:out");
    const offersStep = addAfter && !isWired && (role === "port" || role === "variable");
    return (
      <div
        key={id}
        className="graph-socket"
        style={{ left: x, top: y }}
        data-role={role}
        data-wired={isWired}
        data-error={id === "out:error"}
        data-quiet={role === "port" && leadsOn}
      >
        <Handle id={id} {...SIDES[role]} isConnectable={isConnectable} title={hintOf(socket)} />
        {isNamed && <span className="graph-name clipped">{name}</span>}
        {offersStep && (
          <button
            type="button"
            className="graph-add nodrag nopan nokey"
            aria-label={additionOf(path, socket)}
            title="Add a step"
            onClick={(event) => {
              event.stopPropagation();
              addAfter(path, id);
            }}
          >
            <Plus />
          </button>
        )}
      </div>
    );
  });
}
