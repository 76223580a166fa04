import { useStore } from "zustand";
import type { Schema } from "../api/nodes";
import { RunDialog } from "../runs/RunDialog";
import { Dialog } from "../ui/Dialog";
import type { Actions } from "./actions";
import { ConflictDialog } from "./ConflictDialog";
import { NodePicker } from "./NodePicker";
import { Source } from "./Source";
import { type Editor, isDirty } from "./store";
import type { Commands } from "./useCommands";
import type { Shortcut } from "./useShortcuts";

/** The dialog that is open, if any. */
export function Overlays({ editor, actions, commands }: { editor: Editor; actions: Actions; commands: Commands }) {
  const state = useStore(editor);
  const { disk, newer, isMerging } = state;
  const { overlay } = commands;
  const close = () => commands.show(undefined);
  if (newer && isMerging) return <ConflictDialog key={newer.version} editor={editor} newer={newer} />;
  switch (overlay) {
    case undefined:
      return null;
    case "help":
      return <Keys shortcuts={commands.shortcuts} onClose={close} />;
    case "source":
      return (
        <Dialog title={disk.file} onClose={close}>
          {isDirty(state) && <div className="muted">This is the file as saved, without your latest edits.</div>}
          <Source file={disk} />
        </Dialog>
      );
    case "run":
      return (
        <RunDialog
          name={disk.name ?? ""}
          schema={disk.document?.input as Schema | undefined}
          onStarted={(runId) => {
            editor.setState({ runId, selection: { steps: [] } });
            close();
          }}
          onClose={close}
        />
      );
    default:
      return (
        <NodePicker
          onPick={(node) => {
            actions.add(node, overlay.adding);
            close();
          }}
          onClose={close}
        />
      );
  }
}

function Keys({ shortcuts, onClose }: { shortcuts: Shortcut[]; onClose: () => void }) {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <dl className="editor-keys">
        {shortcuts.map(({ keys, does }) => (
          <div key={does} className="row">
            <dt className="grow">{does}</dt>
            {keys.map((key) => (
              <dd key={key}>
                <kbd>{key}</kbd>
              </dd>
            ))}
          </div>
        ))}
      </dl>
      <div className="muted">On a Mac, ⌘ serves for Ctrl.</div>
    </Dialog>
  );
}
