/** The editor's commands, with their keys. */

import { useState } from "react";
import type { Adding } from "../graph/Graph";
import { ON_FAILURE, scopeOf, stepAt } from "../flow/steps";
import { TRIGGER } from "../graph/edges";
import { toast } from "../ui/toast";
import type { Actions } from "./actions";
import { save } from "./disk";
import { copy } from "./edits";
import { type Editor, type EditorState, redo, undo } from "./store";
import { type Shortcut, useShortcuts } from "./useShortcuts";

export type Overlay = "run" | "help" | "source" | { adding: Partial<Adding> };

/** A new step follows the selected one, and the first follows the trigger. */
function nextPlace({ sheet, selection, outline }: EditorState): Partial<Adding> {
  const [step] = selection.steps;
  if (!Object.keys(sheet.document.steps ?? {}).length) return { from: { step: TRIGGER, port: "out" } };
  if (!step || selection.steps.length > 1 || !(step === TRIGGER || stepAt(sheet.document, step))) return {};
  return { within: scopeOf(step), from: { step, port: outline.steps[step]?.ports[0] ?? "out" } };
}

export function useCommands(editor: Editor, actions: Actions, isEditable: boolean) {
  const [overlay, show] = useState<Overlay>();
  const add = () => show({ adding: nextPlace(editor.getState()) });
  const addOnFailure = () => show({ adding: { within: ON_FAILURE, from: { step: TRIGGER, port: "out" } } });
  /** A field that is applied when it is left, such as a step's id, counts too. */
  function saveAll() {
    const focused = document.activeElement as HTMLElement | null;
    focused?.blur();
    focused?.focus();
    return save(editor);
  }
  async function run() {
    if (!(await saveAll())) return;
    const { name, outline } = editor.getState().disk;
    const fault = outline.problems.find(({ severity }) => severity === "error");
    if (!fault && name !== null) return show("run");
    if (fault?.step) actions.select({ steps: [fault.step] });
    toast(`This flow cannot run yet${fault ? `: ${fault.message}` : ", as it is not being served."}`);
  }
  const editing: Shortcut[] = [
    { keys: ["Ctrl+S"], does: "Save", run: saveAll, anywhere: true },
    { keys: ["N"], does: "Add a step, after the selected one", run: add },
    { keys: ["Ctrl+Z"], does: "Undo", run: () => undo(editor) },
    { keys: ["Ctrl+Shift+Z", "Ctrl+Y"], does: "Redo", run: () => redo(editor) },
    { keys: ["Delete", "Backspace"], does: "Delete the selected steps or edge", run: actions.remove },
    { keys: ["Ctrl+D"], does: "Duplicate", run: actions.duplicate },
    { keys: ["Ctrl+C", "Ctrl+X", "Ctrl+V"], does: "Copy, cut and paste, between flows too" },
    { keys: ["L"], does: "Lay out the steps", run: actions.arrange },
  ];
  const shortcuts: Shortcut[] = [
    { keys: ["Ctrl+Enter"], does: "Run, saving first", run, anywhere: true },
    ...(isEditable ? editing : []),
    { keys: ["Ctrl+A"], does: "Select every step", run: actions.selectAll },
    { keys: ["Escape"], does: "Select nothing, to see the flow's settings", run: () => actions.select({ steps: [] }) },
    { keys: ["?"], does: "Show these keys", run: () => show("help") },
  ];
  useShortcuts(shortcuts, {
    copy() {
      const { sheet, selection } = editor.getState();
      return selection.steps.length ? JSON.stringify(copy(sheet, selection.steps), null, 2) : undefined;
    },
    ...(isEditable && { remove: actions.remove, paste: actions.paste }),
  });
  return { overlay, show, add, addOnFailure, run, save: saveAll, shortcuts };
}

export type Commands = ReturnType<typeof useCommands>;
