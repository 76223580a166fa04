import { FileCode2, History, Keyboard, LifeBuoy, Network, Play, Plus, Redo2, Undo2 } from "lucide-react";
import { Link } from "wouter";
import { useStore } from "zustand";
import { links } from "../links";
import { IconButton } from "../ui/IconButton";
import type { Actions } from "./actions";
import { type Editor, isDirty, redo, undo } from "./store";
import type { Commands } from "./useCommands";

export function Toolbar(props: { editor: Editor; actions: Actions; commands: Commands; isEditable: boolean }) {
  const { editor, actions, commands, isEditable } = props;
  const state = useStore(editor);
  const { disk, past, future, saving } = state;
  const dirty = isDirty(state);
  const standing = saving ? "Saving…" : dirty ? "Unsaved changes" : "Saved";
  return (
    <header className="editor-toolbar row">
      <h1 className="clipped">{disk.name ?? disk.file}</h1>
      {disk.name && <code className="muted clipped">{disk.file}</code>}
      <span className="editor-standing" data-dirty={dirty}>
        {isEditable ? standing : "Read-only"}
      </span>
      <span className="grow" />
      {isEditable && (
        <>
          <IconButton icon={Undo2} label="Undo" disabled={!past.length} onClick={() => undo(editor)} />
          <IconButton icon={Redo2} label="Redo" disabled={!future.length} onClick={() => redo(editor)} />
          <IconButton icon={Network} label="Lay out the steps" onClick={actions.arrange} />
          <IconButton icon={LifeBuoy} label="Add a step for when the flow fails" onClick={commands.addOnFailure} />
        </>
      )}
      <IconButton icon={FileCode2} label="Show the source" onClick={() => commands.show("source")} />
      <IconButton icon={Keyboard} label="Keyboard shortcuts" onClick={() => commands.show("help")} />
      {disk.name && (
        <Link className="button" href={links.runsOf(disk.name)}>
          <History /> History
        </Link>
      )}
      {isEditable && (
        <>
          <button type="button" onClick={commands.add}>
            <Plus /> Add step
          </button>
          <button type="button" disabled={!dirty} onClick={commands.save}>
            Save
          </button>
        </>
      )}
      <button type="button" className="primary" onClick={commands.run}>
        <Play /> Run
      </button>
    </header>
  );
}
