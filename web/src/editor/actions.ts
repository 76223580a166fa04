/** What the toolbar, the graph and the keys do to an editor. A refused edit changes nothing, and says why. */

import type { FlowDocument, StepDocument, StepPath } from "../api/drafts";
import type { Positions } from "../api/files";
import { isObject, type Json } from "../api/json";
import { loadNodes, type NodeEntry } from "../api/nodes";
import { pathIn, scopeOf, stepsIn, withStep } from "../flow/steps";
import type { Edge } from "../graph/edges";
import type { Adding, Selection } from "../graph/Graph";
import { layout } from "../graph/layout";
import { toast } from "../ui/toast";
import * as edits from "./edits";
import { isSame } from "./merging";
import type { Nodes } from "./references";
import { change, type Editor, type EditorState } from "./store";
import { connect, disconnect, Refused } from "./wiring";

type Outcome = Partial<edits.Sheet> & { select?: StepPath[]; field?: string };

function edit(editor: Editor, make: (state: EditorState) => Outcome): void {
  const state = editor.getState();
  try {
    const { select, field, ...changed } = make(state);
    const next = { ...state.sheet, ...changed };
    if (!isSame(next, state.sheet)) change(editor, next, { field, selection: select && { steps: select } });
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    toast(error);
  }
}

/** The keys that lead to the first difference. */
function changedField(before: Json | undefined, after: Json | undefined): string {
  if (!isObject(after)) return "";
  const old = isObject(before) ? before : {};
  const key = Object.keys({ ...old, ...after }).find((each) => !isSame(old[each], after[each]));
  return key === undefined ? "" : `${key}/${changedField(old[key], after[key])}`;
}

function added({ sheet, outline }: EditorState, node: NodeEntry, { within = "", position, from }: Partial<Adding>) {
  const [next, path] = edits.add(sheet, within, node.type, position);
  const first = node.inputs.find(({ required }) => required);
  const takes = { inputs: node.inputs, takes_many: false };
  const edge = from && { source: from.step, port: from.port, target: path, input: first?.name ?? "in" };
  const document = edge ? connect(next.document, outline, { ...edge, kind: "data" }, takes) : next.document;
  return { document, positions: layout(document, outline, next.positions), select: [path] };
}

export function actionsOf(editor: Editor, nodes: Nodes) {
  const setDocument = (document: FlowDocument) =>
    edit(editor, ({ sheet }) => ({ document, field: changedField(sheet.document, document) }));
  const placed = ([sheet, select]: [edits.Sheet, StepPath[]]) => {
    return { ...sheet, positions: layout(sheet.document, editor.getState().outline, sheet.positions), select };
  };
  /** Only its node's schema tells where a step names others. `chosen` is the selection at the time of asking. */
  function editNames(make: (state: EditorState, nodes: Nodes, chosen: StepPath[]) => Outcome): void {
    const chosen = editor.getState().selection.steps;
    const apply = (known: Nodes) => edit(editor, (state) => make(state, known, chosen));
    if (nodes.size) apply(nodes);
    else editor.setState({ waiting: loadNodes().then(apply).catch(toast) });
  }
  return {
    setDocument,
    setStep: (path: StepPath, step: StepDocument) =>
      setDocument(withStep(editor.getState().sheet.document, path, step)),
    select: (selection: Selection) => editor.setState({ selection }),
    selectAll: () =>
      editor.setState(({ sheet }) => ({ selection: { steps: Object.keys(stepsIn(sheet.document, "")) } })),
    move: (positions: Positions) => edit(editor, () => ({ positions })),
    arrange: () => edit(editor, ({ sheet, outline }) => ({ positions: layout(sheet.document, outline) })),
    add: (node: NodeEntry, where: Partial<Adding>) => edit(editor, (state) => added(state, node, where)),
    connect: (edge: Edge) =>
      edit(editor, ({ sheet, outline }) => ({ document: connect(sheet.document, outline, edge) })),
    disconnect: (edge: Edge) =>
      edit(editor, ({ sheet }) => ({ document: disconnect(sheet.document, edge), select: [] })),
    rename: (path: StepPath, id: string) =>
      editNames(({ sheet, selection }, known) => ({
        ...edits.rename(sheet, path, id, known),
        select: selection.steps.map((each) => (each === path ? pathIn(scopeOf(path), id) : each)),
      })),
    remove: () =>
      edit(editor, ({ sheet, selection: { steps, edge } }) => ({
        ...(edge ? { document: disconnect(sheet.document, edge) } : edits.remove(sheet, steps)),
        select: [],
      })),
    duplicate: () => editNames(({ sheet }, known, chosen) => placed(edits.duplicate(sheet, chosen, known))),
    /** Beside the selected step, which may be in a loop. */
    paste: (text: string) =>
      editNames(({ sheet }, known, [beside = ""]) =>
        placed(edits.paste(sheet, scopeOf(beside), edits.clippingIn(text), known)),
      ),
  };
}

export type Actions = ReturnType<typeof actionsOf>;
