import { BaseEdge, type EdgeProps, getBezierPath, getSmoothStepPath, Position } from "@xyflow/react";
import { X } from "lucide-react";
import { use } from "react";
import { Actions } from "./actions";
import type { Wire } from "./wires";

export function WireLine(props: EdgeProps<Wire>) {
  const { disconnect } = use(Actions);
  const edge = props.data?.edge;
  const goesBack = props.targetX < props.sourceX - 20 && props.targetPosition === Position.Left;
  const [path, x, y] = goesBack ? getSmoothStepPath({ ...props, borderRadius: 16 }) : getBezierPath(props);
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
