/** Keeping an editor and its file in step. */

import { call, inUrl, Refusal } from "../api/client";
import type { FlowFile, Positions, Saving } from "../api/files";
import { toast } from "../ui/toast";
import { renamesBetween } from "./edits";
import { isSame } from "./merging";
import { adopt, createEditor, type Editor, isDirty } from "./store";

/** Unsaved edits outlast a visit to another page. */
const editors = new Map<string, Editor>();

addEventListener("beforeunload", (event) => {
  if ([...editors.values()].some((editor) => isDirty(editor.getState()))) event.preventDefault();
});

function read(file: string): Promise<FlowFile> {
  return call("GET", `/files/${inUrl(file)}`);
}

export async function open(file: string): Promise<Editor> {
  const kept = editors.get(file);
  if (kept && isDirty(kept.getState())) return kept;
  const editor = createEditor(await read(file));
  editors.set(file, editor);
  return editor;
}

/** Take up a change of the file, or only note it if there are unsaved edits. */
export async function follow(editor: Editor): Promise<void> {
  const { disk } = editor.getState();
  const now = await read(disk.file).catch((error: Refusal) => error);
  const state = editor.getState();
  // A save overtook this reply.
  if (state.saving || state.disk !== disk) return;
  if (now instanceof Error) return editor.setState({ trouble: now.message });
  const newer = now.version === disk.version ? undefined : now;
  if ((newer || !isSame(now.positions, disk.positions)) && !isDirty(state)) adopt(editor, now);
  else if (newer?.version !== state.newer?.version) editor.setState({ newer, isMerging: newer && state.isMerging });
  if (state.trouble) editor.setState({ trouble: undefined });
}

/** Whether all that was on the screen is now in the file. If not, the user has been told why. */
export async function save(editor: Editor): Promise<boolean> {
  await editor.getState().waiting;
  const earlier = editor.getState().saving;
  if (earlier) return (await earlier) && save(editor);
  if (!isDirty(editor.getState())) return true;
  const saving = write(editor)
    .catch((error: unknown) => (toast(error), false))
    .finally(() => editor.setState({ saving: undefined }));
  editor.setState({ saving });
  return saving;
}

/** The file has whole numbers. */
function isMovedIn(file: FlowFile, shown: Positions): boolean {
  return Object.entries(shown).some(([path, at]) => {
    const { x, y } = file.positions[path] ?? at;
    return Math.hypot(x - at.x, y - at.y) >= 1;
  });
}

async function write(editor: Editor): Promise<boolean> {
  const { disk, saved, sheet } = editor.getState();
  const body: Saving = {
    version: disk.version,
    document: sheet.document,
    positions: isSame(sheet.positions, saved.positions) ? null : sheet.positions,
    positions_before: { ...disk.positions, ...saved.positions },
    renames: renamesBetween(saved, sheet),
  };
  try {
    const written = await call<FlowFile>("PUT", `/files/${inUrl(disk.file)}`, body);
    editor.setState({ disk: written, saved: sheet, newer: undefined, typing: undefined });
    if (!isDirty(editor.getState()) && isMovedIn(written, sheet.positions)) adopt(editor, written);
    return true;
  } catch (error) {
    const newer = error instanceof Refusal && error.status === 409 ? await read(disk.file) : disk;
    if (newer.version === disk.version) throw error;
    editor.setState({ newer, isMerging: true });
    return false;
  }
}
