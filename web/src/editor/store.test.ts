import { expect, test } from "vitest";
import { change, createEditor, type Editor, isDirty, redo, undo } from "./store";

function opened(): Editor {
  const rest = { name: "a", version: "1", text: "", positions: {}, read_only: null };
  return createEditor({ file: "a.yaml", document: { steps: {} }, outline: { steps: {}, problems: [] }, ...rest });
}

function type(editor: Editor, field: string, text: string) {
  const { sheet } = editor.getState();
  change(editor, { ...sheet, document: { ...sheet.document, [field]: text } }, { field });
}

test("typing in one field is undone at once, and can be redone", () => {
  const editor = opened();
  for (const text of ["o", "or"]) type(editor, "name", text);
  for (const text of ["d", "de"]) type(editor, "description", text);
  undo(editor);
  expect(editor.getState().sheet.document).toEqual({ steps: {}, name: "or" });
  undo(editor);
  expect(isDirty(editor.getState())).toBe(false);
  redo(editor);
  redo(editor);
  expect(editor.getState().sheet.document).toEqual({ steps: {}, name: "or", description: "de" });
});
