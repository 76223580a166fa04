/** What is being edited, and the steps back from it. */

import { createStore, type StoreApi } from "zustand";
import type { Outline } from "../api/drafts";
import type { FlowFile } from "../api/files";
import { stepAt } from "../flow/steps";
import type { Selection } from "../graph/Graph";
import { layout } from "../graph/layout";
import { identified, type Sheet } from "./edits";
import { isSame } from "./merging";

const UNDO_DEPTH = 200;
const TYPING_PAUSE_MS = 1000;

export interface EditorState {
  /** The file as it was last read or written, and the sheet that stands for it. */
  disk: FlowFile;
  saved: Sheet;
  sheet: Sheet;
  past: Sheet[];
  future: Sheet[];
  typing?: { field: string; at: number };
  /** It lags behind the sheet while a check is under way. */
  outline: Outline;
  selection: Selection;
  /** Edits that are made once the nodes have come. */
  waiting?: Promise<void>;
  saving?: Promise<boolean>;
  /** The file, if it has changed under unsaved edits. */
  newer?: FlowFile;
  isMerging?: boolean;
  /** Why the file could not be read when that was last tried. */
  trouble?: string;
  runId?: string;
}

export type Editor = StoreApi<EditorState>;

/** Steps without a place get one now, so that they stay put as the flow changes. */
export function sheetOf({ document, outline, positions }: FlowFile, identities: Sheet["identities"] = {}): Sheet {
  return identified({ document: document ?? {}, positions: layout(document ?? {}, outline, positions), identities });
}

export function createEditor(disk: FlowFile): Editor {
  const sheet = sheetOf(disk);
  const start = { disk, saved: sheet, sheet, past: [], future: [], outline: disk.outline, selection: { steps: [] } };
  return createStore<EditorState>(() => start);
}

export function isDirty({ sheet, saved }: EditorState): boolean {
  return !isSame(sheet.document, saved.document) || !isSame(sheet.positions, saved.positions);
}

function showing(sheet: Sheet, selection: Selection) {
  const isThere = selection.steps.every((path) => path in sheet.positions || stepAt(sheet.document, path));
  return { sheet, selection: isThere ? selection : { steps: [] }, typing: undefined };
}

/** Changes to one `field` in quick succession are undone together. */
export function change(editor: Editor, next: Sheet, options: { field?: string; selection?: Selection } = {}): void {
  const { sheet, past, typing, selection } = editor.getState();
  if (next === sheet) return;
  const { field } = options;
  const goesOn = typing && typing.field === field && Date.now() - typing.at < TYPING_PAUSE_MS;
  editor.setState({
    ...showing(identified(next), options.selection ?? selection),
    past: goesOn ? past : [...past, sheet].slice(-UNDO_DEPTH),
    future: [],
    typing: field === undefined ? undefined : { field, at: Date.now() },
  });
}

export function undo(editor: Editor): void {
  const { sheet, past, future, selection } = editor.getState();
  const last = past.at(-1);
  if (last) editor.setState({ ...showing(last, selection), past: past.slice(0, -1), future: [sheet, ...future] });
}

export function redo(editor: Editor): void {
  const { sheet, past, future, selection } = editor.getState();
  const [next, ...later] = future;
  if (next) editor.setState({ ...showing(next, selection), past: [...past, sheet], future: later });
}

/** Start from the file as it is now. What was on the screen stays one undo away. */
export function adopt(editor: Editor, disk: FlowFile, make = (theirs: Sheet) => theirs): void {
  const saved = sheetOf(disk, editor.getState().saved.identities);
  change(editor, make(saved));
  // A text that could not be parsed had no steps to go back to.
  if (!editor.getState().disk.document) editor.setState(({ past }) => ({ past: past.slice(0, -1) }));
  editor.setState({ disk, saved, outline: disk.outline, newer: undefined, isMerging: false });
}
