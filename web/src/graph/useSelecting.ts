import type { EdgeChangeset, NodeChangeset } from "@xyflow/react";
import { useLayoutEffect, useRef } from "react";
import { useStable } from "./actions";
import type { Card } from "./cards";
import type { GraphProps, Selection } from "./props";
import type { Drawing } from "./useDrawing";
import type { Wire } from "./wires";

/** Either some steps are selected, or one edge. */
export function useSelecting({ selection, onSelect }: GraphProps, { wires }: Drawing) {
  // React Flow reports one click as a change to nodes and another to edges, with no render between.
  const current = useRef(selection);
  useLayoutEffect(() => {
    current.current = selection;
  });
  const select = (next: Selection) => onSelect((current.current = next));
  // A box that is drawn round steps takes their edges too.
  const isBoxing = useRef(false);
  const boxing = {
    onSelectionStart: () => void (isBoxing.current = true),
    onSelectionEnd: () => void (isBoxing.current = false),
  };

  function selectSteps(changes: NodeChangeset<Card>) {
    const marks = changes.getByType("select");
    const steps = new Set(current.current.steps);
    for (const { id, selected } of marks) steps[selected ? "add" : "delete"](id);
    if (marks.length) select(steps.size ? { steps: [...steps] } : { ...current.current, steps: [] });
  }

  function selectEdge(changes: EdgeChangeset<Wire>) {
    const marks = changes.getByType("select");
    const chosen = marks.find((mark) => mark.selected);
    const edge = wires.find(({ id }) => id === chosen?.id)?.data?.edge;
    if (edge && !isBoxing.current) select({ steps: [], edge });
    else if (marks.length && current.current.edge) select({ steps: current.current.steps });
  }

  // The trigger is no step: it stands for the flow as a whole.
  const clickCard = useStable((_: unknown, card: Card) => void (card.selectable || select({ steps: [] })));
  return { selectSteps, selectEdge, clickCard, boxing };
}
