import { useEffect, useMemo, useState } from "react";
import { Link } from "wouter";
import { useStore } from "zustand";
import { Refusal } from "../api/client";
import { useNodes } from "../api/nodes";
import { links } from "../links";
import { Awaiting, Empty } from "../ui/states";
import { actionsOf } from "./actions";
import { Board } from "./Board";
import { open } from "./disk";
import { Overlays } from "./Overlays";
import { Problems } from "./Problems";
import { Side } from "./Side";
import { Source } from "./Source";
import type { Editor } from "./store";
import { Toolbar } from "./Toolbar";
import { useCommands } from "./useCommands";
import { useUpkeep } from "./useUpkeep";
import "./editor.css";

/** Give it `file` as its key too. */
export function EditorPage({ file }: { file: string }) {
  const [opened, setOpened] = useState<Editor | Error>();
  useEffect(() => void open(file).then(setOpened, setOpened), [file]);
  if (opened instanceof Refusal && opened.status === 404)
    return (
      <Empty title={`There is no flow in ${file}`}>
        It may have been moved or deleted. <Link href={links.flows}>See all flows</Link>
      </Empty>
    );
  return !opened || opened instanceof Error ? <Awaiting error={opened} /> : <Workspace editor={opened} />;
}

function Workspace({ editor }: { editor: Editor }) {
  const nodes = useNodes();
  const disk = useStore(editor, (state) => state.disk);
  const isEditable = !disk.read_only && disk.document !== null;
  const actions = useMemo(() => actionsOf(editor, nodes), [editor, nodes]);
  const commands = useCommands(editor, actions, isEditable);
  const shared = { editor, actions, commands, isEditable };
  useUpkeep(editor);
  return (
    <div className="editor">
      <Toolbar {...shared} />
      <Notice editor={editor} />
      {disk.document ? (
        <div className="editor-main">
          <Board {...shared} />
          <Side {...shared} />
        </div>
      ) : (
        <>
          <Source file={disk} />
          <Problems problems={disk.outline.problems} onSelect={actions.select} open />
        </>
      )}
      <Overlays {...shared} />
    </div>
  );
}

function Notice({ editor }: { editor: Editor }) {
  const { disk, newer, trouble } = useStore(editor);
  const unreadable =
    !disk.document && "This file cannot be read as a flow. Mend it in a text editor; this page follows.";
  const text =
    trouble ?? (newer ? "The file has changed on disk since you began these edits." : unreadable || disk.read_only);
  if (!text) return null;
  return (
    <div className="editor-notice row" role="note">
      {text}
      {newer && (
        <button type="button" onClick={() => editor.setState({ isMerging: true })}>
          Review
        </button>
      )}
    </div>
  );
}
