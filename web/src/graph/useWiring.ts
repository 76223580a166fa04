/** The gestures that connect steps and ask for new ones. */

import { type FinalConnectionState, useReactFlow, type XYPosition } from "@xyflow/react";
import type { StepPath } from "../api/drafts";
import { scopeOf } from "../flow/steps";
import { freePlace } from "./layout";
import { CARD, GAP, INSET, snap } from "./measures";
import type { GraphProps } from "./props";
import { boxesOf, type Shape, sizeOf, socketAt } from "./shapes";
import type { Drawing } from "./useDrawing";
import { sourceAt } from "./wires";

type End = [shape: Shape, handle: string];

export function useWiring({ onAdd, onConnect }: GraphProps, { shapes, placed, edges }: Drawing) {
  const flow = useReactFlow();
  const cornerOf = (path: StepPath) => flow.getInternalNode(path)?.internals.positionAbsolute ?? { x: 0, y: 0 };

  /** The innermost one. */
  function shapeAt(point: XYPosition): Shape | undefined {
    return [...shapes.values()].findLast((shape) => {
      const [{ x, y }, { width, height }] = [cornerOf(shape.path), sizeOf(shape, placed)];
      return point.x >= x && point.x <= x + width && point.y >= y && point.y <= y + height;
    });
  }

  function add(scope: StepPath, x: number, middle: number, start?: End) {
    const y = middle - CARD.height / 2;
    const wanted = scope ? { x: Math.max(x, INSET.left), y: Math.max(y, INSET.top) } : { x, y };
    const taken = boxesOf(
      [...shapes.values()].filter((shape) => scopeOf(shape.path) === scope),
      placed,
    );
    const position = freePlace({ x: snap(wanted.x), y: snap(wanted.y), ...CARD }, taken);
    const from = start && sourceAt(...start);
    onAdd?.({ position, within: scope || undefined, from: from && { step: from.source, port: from.port } });
  }

  function addAt(point: XYPosition, start?: End) {
    const scope = shapeAt(point)?.path ?? "";
    const corner = cornerOf(scope);
    add(scope, point.x - corner.x, point.y - corner.y, start);
  }

  function addAfter(path: StepPath, handle: string) {
    const shape = shapes.get(path) as Shape;
    if (handle === "variable") return add(path, 0, 0, [shape, handle]);
    const { x = 0, y = 0 } = placed[path] ?? {};
    const socket = socketAt(shape, handle, placed);
    add(scopeOf(path), x + socket.x + GAP.x, y + socket.y, [shape, handle]);
  }

  function connect(start: End, [{ path: target }, handle]: End) {
    const input = handle === "after" ? "" : handle.slice("in:".length);
    onConnect?.({ ...sourceAt(...start), target, input, kind: input ? "data" : "after" });
  }

  function freeInput({ path, inputs }: Shape): string {
    const free = inputs.find((name) => !edges.some((edge) => edge.target === path && edge.input === name));
    return `in:${free ?? inputs[0]}`;
  }

  /** A wire may end on a socket, anywhere on a card, or on nothing. */
  function onConnectEnd(event: MouseEvent | TouchEvent, { fromHandle, toHandle, isValid }: FinalConnectionState) {
    if (!fromHandle) return;
    const endAt = (handle: typeof fromHandle): End => [shapes.get(handle.nodeId) as Shape, handle.id as string];
    const held = endAt(fromHandle);
    const isForwards = fromHandle.type === "source";
    if (toHandle && isValid) return isForwards ? connect(held, endAt(toHandle)) : connect(endAt(toHandle), held);
    const { clientX: x, clientY: y } = "changedTouches" in event ? (event.changedTouches[0] as Touch) : event;
    const under = document.elementFromPoint(x, y);
    const card = shapes.get(under?.closest<HTMLElement>("[data-step]")?.dataset.step ?? "");
    if (card === held[0] || !under?.closest(".graph")) return;
    if (!isForwards) return card?.ports.length ? connect([card, `out:${card.ports[0]}`], held) : undefined;
    if (!card) addAt(flow.screenToFlowPosition({ x, y }), held);
    else if (card.inputs.length) connect(held, [card, freeInput(card)]);
  }

  function onDoubleClick({ target, clientX: x, clientY: y }: React.MouseEvent) {
    if ((target as Element).matches(".react-flow__pane")) addAt(flow.screenToFlowPosition({ x, y }));
  }

  return { addAfter, onConnectEnd, onDoubleClick };
}
