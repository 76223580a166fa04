/** From a document and what is going on in it to React Flow's nodes and edges. */

import { useMemo, useState } from "react";
import type { Positions } from "../api/files";
import type { StepStatus } from "../api/status";
import { type Card, cardsOf } from "./cards";
import { type Edge, edgesOf, keyOf } from "./edges";
import { place } from "./layout";
import type { GraphProps } from "./props";
import { settler } from "./settling";
import { shapesOf } from "./shapes";
import { routed, type Wire, wiresOf } from "./wires";

/** How an edge fared in a run, as far as the steps at its ends tell. */
function fateOf(edge: Edge | undefined, target: StepStatus | undefined): string | undefined {
  if (target === "skipped") return "graph-dead";
  return edge && (target === "running" || target === "waiting") ? "graph-live" : undefined;
}

/** `dragged` has the steps that are under the pointer. All other cards stay the same objects meanwhile. */
export function useDrawing({ document, outline, positions, statuses, selection }: GraphProps, dragged?: Positions) {
  const still = useMemo(() => {
    const edges = edgesOf(document, outline);
    const shapes = shapesOf(document, outline, edges);
    const straight = wiresOf(shapes, edges);
    const placed = place(shapes, straight, positions);
    const wires = routed(straight, shapes, placed);
    return { edges, shapes, placed, wires, cards: cardsOf(document, outline, shapes, wires, placed) };
  }, [document, outline, positions]);

  const [settle] = useState(() => ({ cards: settler<Card>(), wires: settler<Wire>() }));
  const marked = useMemo(() => {
    const steps = new Set(selection.steps);
    const edge = selection.edge && keyOf(selection.edge);
    const states = new Map(Object.entries(statuses ?? {}));
    const cards = still.cards.map((card) => {
      const [selected, status] = [steps.has(card.id), states.get(card.id)];
      return selected || status ? { ...card, selected, data: { ...card.data, status } } : card;
    });
    const wires = still.wires.flatMap((wire) => {
      const selected = wire.id === edge;
      const isNear = steps.has(wire.source) || steps.has(wire.target);
      if (wire.data?.isImplied && !isNear && !selected) return [];
      const className = [fateOf(wire.data?.edge, states.get(wire.target)), isNear && "graph-near"]
        .filter(Boolean)
        .join(" ");
      return selected || className ? { ...wire, selected, className } : wire;
    });
    return { cards: settle.cards(cards), wires: settle.wires(wires) };
  }, [still, statuses, selection, settle]);

  const cards = useMemo(() => {
    const moving = new Map(Object.entries(dragged ?? {}));
    return marked.cards.map((card) => {
      const position = moving.get(card.id);
      return position ? { ...card, position, dragging: true } : card;
    });
  }, [marked, dragged]);
  return { ...still, cards, wires: marked.wires };
}

export type Drawing = ReturnType<typeof useDrawing>;
