import { Panel, useReactFlow, useViewport } from "@xyflow/react";
import { Maximize, Minus, Plus } from "lucide-react";
import { IconButton } from "../ui/IconButton";
import { FIT, GLIDE } from "./useView";

export function Zoom() {
  const flow = useReactFlow();
  const { zoom } = useViewport();
  return (
    <Panel position="bottom-left" className="graph-zoom card">
      <IconButton icon={Minus} label="Zoom out" onClick={() => flow.zoomOut(GLIDE)} />
      <button type="button" title="Actual size" onClick={() => flow.zoomTo(1, GLIDE)}>
        {Math.round(zoom * 100)}%
      </button>
      <IconButton icon={Plus} label="Zoom in" onClick={() => flow.zoomIn(GLIDE)} />
      <IconButton icon={Maximize} label="Fit the flow" onClick={() => flow.fitView({ ...FIT, ...GLIDE })} />
    </Panel>
  );
}
