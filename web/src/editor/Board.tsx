import { X } from "lucide-react";
import { useCallback } from "react";
import { useStore } from "zustand";
import { type Adding, Graph } from "../graph/Graph";
import { RunPanel } from "../runs/RunPanel";
import { useRun } from "../runs/useRun";
import { Drawer } from "../ui/Drawer";
import { IconButton } from "../ui/IconButton";
import type { Actions } from "./actions";
import { Problems } from "./Problems";
import type { Editor } from "./store";
import type { Commands } from "./useCommands";

/** The graph, with its problems and its run below. */
export function Board(props: { editor: Editor; actions: Actions; commands: Commands; isEditable: boolean }) {
  const { editor, actions, commands, isEditable } = props;
  const { sheet, outline, selection, runId } = useStore(editor);
  const { statuses } = useRun(runId);
  const { show } = commands;
  const onAdd = useCallback((adding: Adding) => show({ adding }), [show]);
  const editing = { onMove: actions.move, onConnect: actions.connect, onDisconnect: actions.disconnect, onAdd };
  return (
    <div className="editor-board">
      <div className="editor-graph">
        <Graph
          document={sheet.document}
          positions={sheet.positions}
          outline={outline}
          statuses={statuses}
          selection={selection}
          onSelect={actions.select}
          {...(isEditable && editing)}
        />
        {isEditable && !Object.keys(sheet.identities).length && (
          <div className="editor-invitation">
            <button type="button" className="primary" onClick={commands.add}>
              Add the first step
            </button>
            <span className="muted">
              or press <kbd>N</kbd>
            </span>
          </div>
        )}
      </div>
      <Problems problems={outline.problems} onSelect={actions.select} />
      {runId && (
        <Drawer label="Height of the run panel">
          <RunPanel key={runId} runId={runId} selection={selection} onSelect={actions.select} />
          <IconButton icon={X} label="Hide the run" onClick={() => editor.setState({ runId: undefined })} />
        </Drawer>
      )}
    </div>
  );
}
