import { Panel, useReactFlow, useViewport } from "@xyflow/react";
import { Maximize, Minus, Plus } from "lucide-react";
import { IconButton } from "../ui/IconButton";

const FIT = { padding: { x: "40px", y: "28px" }, maxZoom: 1 } as const;

export function Zoom() {
  const flow = useReactFlow();
  const { zoom } = useViewport();
  return (
    <Panel position="bottom-left" className="graph-zoom card">
      <IconButton icon={Minus} label="Zoom out" onClick={() => flow.zoomOut()} />
      <button type="button" title="Actual size" onClick={() => flow.zoomTo(1)}>
        {Math.round(zoom * 100)}%
      </button>
      <IconButton icon={Plus} label="Zoom in" onClick={() => flow.zoomIn()} />
      <IconButton icon={Maximize} label="Fit the flow" onClick={() => flow.fitView(FIT)} />
    </Panel>
  );
}
