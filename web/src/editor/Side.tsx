import { Copy, Trash2, X } from "lucide-react";
import { useMemo } from "react";
import { useStore } from "zustand";
import { idOf, stepAt } from "../flow/steps";
import { FlowInspector, Inspector } from "../inspector/Inspector";
import { IconButton } from "../ui/IconButton";
import { Empty } from "../ui/states";
import type { Actions } from "./actions";
import type { Editor } from "./store";

const EDGE_KINDS = {
  data: "This edge carries data.",
  after: "This edge only sets the order.",
  reads: "This edge comes from an expression. To remove it, change that.",
};

/** The settings of what is selected, or else the flow's. */
export function Side({ editor, actions, isEditable }: { editor: Editor; actions: Actions; isEditable: boolean }) {
  const { disk, sheet, outline, selection, runId } = useStore(editor);
  const draft = useMemo(() => ({ file: disk.file, document: sheet.document }), [disk.file, sheet.document]);
  const steps = selection.steps.filter((path) => stepAt(sheet.document, path));
  const { edge } = selection;
  const [path] = steps;
  const shared = { draft, outline, readOnly: !isEditable };

  function content() {
    if (edge) return <Empty title={`${idOf(edge.source)} → ${idOf(edge.target)}`}>{EDGE_KINDS[edge.kind]}</Empty>;
    if (!path) return <FlowInspector {...shared} onChange={actions.setDocument} />;
    if (steps.length > 1) return <Empty title={`${steps.length} steps`}>{steps.map(idOf).join(", ")}</Empty>;
    return (
      <Inspector
        {...shared}
        key={path}
        path={path}
        runId={runId}
        onChange={(step) => actions.setStep(path, step)}
        onRename={(id) => actions.rename(path, id)}
      />
    );
  }

  return (
    <aside className="editor-side" aria-label="Settings">
      {(edge || path) && (
        <div className="editor-side-bar row">
          <span className="grow muted">{edge ? "Edge" : steps.length > 1 ? "Steps" : "Step"}</span>
          {isEditable && !edge && <IconButton icon={Copy} label="Duplicate" onClick={actions.duplicate} />}
          {isEditable && <IconButton icon={Trash2} label="Delete" onClick={actions.remove} />}
          <IconButton icon={X} label="Show the flow's settings" onClick={() => actions.select({ steps: [] })} />
        </div>
      )}
      <div className="editor-side-content">{content()}</div>
    </aside>
  );
}
