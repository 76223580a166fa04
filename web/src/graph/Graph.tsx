import { Background, MiniMap, type NodeChangeset, ReactFlow, ReactFlowProvider } from "@xyflow/react";
import { useRef, useState } from "react";
import "@xyflow/react/base.css";
import type { Positions } from "../api/files";
import { Actions, useActions } from "./actions";
import type { Card } from "./cards";
import { categoryOf } from "./categories";
import { FACES } from "./faces";
import "./graph.css";
import "./wiring.css";
import { GRID } from "./measures";
import type { GraphProps } from "./props";
import { useDrawing } from "./useDrawing";
import { useSelecting } from "./useSelecting";
import { useView } from "./useView";
import { useWiring } from "./useWiring";
import { WireLine } from "./WireLine";
import { Zoom } from "./Zoom";

export type { Adding, Selection } from "./props";

const LINES = { wire: WireLine };
const MULTIPLE_KEYS = ["Control", "Meta", "Shift"];
const SNAP: [number, number] = [GRID, GRID];
const MAP_SIZE = { width: 132, height: 76 };
const FEWEST_FOR_A_MAP = 9;

/** A flow, drawn. It fills its parent. */
export function Graph(props: GraphProps) {
  return (
    <ReactFlowProvider>
      <Pane {...props} />
    </ReactFlowProvider>
  );
}

function colourOnMap({ data, type }: Card): string {
  if (type === "loop" || type === "failure") return "var(--line)";
  return data.status === "failed" ? "var(--bad)" : categoryOf(data.category).colour;
}

function Pane(props: GraphProps) {
  const { selection, onMove, onConnect, onDisconnect, onAdd } = props;
  const pane = useRef<HTMLDivElement>(null);
  const [dragged, setDragged] = useState<Positions>();
  const drawing = useDrawing(props, dragged);
  const { selectSteps, selectEdge, clickCard, boxing } = useSelecting(props, drawing);
  const { addAfter, onConnectEnd, onDoubleClick } = useWiring(props, drawing);
  const opening = useView(
    pane,
    drawing.cards,
    drawing.placed,
    selection.steps.length === 1 ? selection.steps[0] : undefined,
  );

  const actions = useActions(onAdd && addAfter, onDisconnect);

  function change(changes: NodeChangeset<Card>) {
    selectSteps(changes);
    const moves = changes.getByType("position");
    if (!moves.length) return;
    const moved: Positions = Object.fromEntries(
      moves.flatMap(({ id, position: to }) => (to ? [[id, { x: Math.round(to.x), y: Math.round(to.y) }]] : [])),
    );
    const isHeld = moves.some((move) => move.dragging);
    setDragged(isHeld ? moved : undefined);
    if (!isHeld) onMove?.({ ...drawing.placed, ...moved });
  }

  return (
    <div ref={pane} className="graph" data-editable={Boolean(onConnect)} onDoubleClick={onDoubleClick}>
      <Actions value={actions}>
        {opening && (
          <ReactFlow
            aria-label="The flow's steps"
            nodes={drawing.cards}
            edges={drawing.wires}
            nodeTypes={FACES}
            edgeTypes={LINES}
            onNodesChange={change}
            onEdgesChange={selectEdge}
            onNodeClick={clickCard}
            {...boxing}
            onConnectEnd={onConnectEnd}
            nodesDraggable={Boolean(onMove)}
            nodesConnectable={Boolean(onConnect)}
            connectOnClick={false}
            deleteKeyCode={null}
            multiSelectionKeyCode={MULTIPLE_KEYS}
            elevateNodesOnSelect={false}
            selectNodesOnDrag={false}
            zoomOnDoubleClick={false}
            snapToGrid
            snapGrid={SNAP}
            minZoom={0.05}
            maxZoom={2}
            defaultViewport={opening}
          >
            <Background gap={20} size={1.4} />
            <Zoom />
            {drawing.cards.length >= FEWEST_FOR_A_MAP && (
              <MiniMap
                pannable
                zoomable
                ariaLabel="Overview"
                style={MAP_SIZE}
                nodeColor={colourOnMap}
                nodeBorderRadius={12}
              />
            )}
          </ReactFlow>
        )}
      </Actions>
    </div>
  );
}
