import { BaseEdge, type EdgeProps, getBezierPath, getSmoothStepPath } from "@xyflow/react";
import { X } from "lucide-react";
import { use } from "react";
import { Actions } from "./actions";
import { pathThrough } from "./routes";
import type { Wire } from "./wires";

function courseOf(wire: EdgeProps<Wire>) {
  const [start, end] = [
    { x: wire.sourceX, y: wire.sourceY },
    { x: wire.targetX, y: wire.targetY },
  ];
  const lane = wire.data?.lane;
  // A lane is found again only once a drag has ended.
  if (lane && start.x + lane.right < end.x) return pathThrough(start, lane, end);
  return end.x < start.x - 20 ? getSmoothStepPath({ ...wire, borderRadius: 16 }) : getBezierPath(wire);
}

export function WireLine(props: EdgeProps<Wire>) {
  const { disconnect } = use(Actions);
  const edge = props.data?.edge;
  const [path, x, y] = courseOf(props);
  const look = edge ? (edge.input ? "data" : edge.kind) : "start";
  return (
    <g className="graph-wire" data-look={look} data-error={edge?.port === "error"}>
      <BaseEdge path={path} interactionWidth={edge ? 18 : 0} />
      {disconnect && edge && edge.kind !== "reads" && props.selected && (
        <foreignObject x={x - 12} y={y - 12} width={24} height={24}>
          <button
            type="button"
            className="graph-cut nopan nokey"
            aria-label="Remove the connection"
            title="Remove the connection"
            onClick={(event) => {
              event.stopPropagation();
              disconnect(edge);
            }}
          >
            <X />
          </button>
        </foreignObject>
      )}
    </g>
  );
}
