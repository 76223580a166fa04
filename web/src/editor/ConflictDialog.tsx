import { useState } from "react";
import type { FlowFile } from "../api/files";
import { Dialog } from "../ui/Dialog";
import { Alert } from "../ui/states";
import { save } from "./disk";
import { type Clash, isSame, merge } from "./merging";
import { adopt, type Editor } from "./store";

/** The file changed under unsaved edits. Whichever way is taken, the edits stay one undo away. */
export function ConflictDialog({ editor, newer }: { editor: Editor; newer: FlowFile }) {
  const [kept, setKept] = useState<string[]>([]);
  const { saved, sheet } = editor.getState();
  const { merged, clashes } = merge(saved.document, sheet.document, newer.document ?? saved.document, kept);
  const close = () => editor.setState({ isMerging: false });
  function combine() {
    const moved = Object.entries(sheet.positions).filter(([path, at]) => !isSame(at, saved.positions[path]));
    adopt(editor, newer, (theirs) => ({
      document: merged,
      positions: { ...theirs.positions, ...Object.fromEntries(moved) },
      identities: { ...theirs.identities, ...sheet.identities },
    }));
    void save(editor);
  }
  return (
    <Dialog title="The file has changed" onClose={close}>
      <div>
        <code>{newer.file}</code> was edited elsewhere while you were working. Nothing has been overwritten.
      </div>
      {!newer.document && <Alert>It cannot be read as a flow now. Mend it, then save again.</Alert>}
      {newer.document && !clashes.length && <div className="muted">Those edits and yours touch different parts.</div>}
      {clashes.map((clash) => {
        const others = kept.filter((place) => place !== clash.place);
        const choose = (isMine: boolean) => setKept(isMine ? [...others, clash.place] : others);
        return <Choice key={clash.place} clash={clash} isMine={kept.includes(clash.place)} onChoose={choose} />;
      })}
      <footer className="row">
        <button type="button" data-first onClick={close}>
          Keep editing
        </button>
        <span className="grow" />
        <button
          type="button"
          disabled={!newer.document}
          title="Undo brings yours back"
          onClick={() => adopt(editor, newer)}
        >
          Load the file
        </button>
        <button type="button" className="primary" disabled={!newer.document} onClick={combine}>
          Combine and save
        </button>
      </footer>
    </Dialog>
  );
}

function Choice({ clash, isMine, onChoose }: { clash: Clash; isMine: boolean; onChoose: (isMine: boolean) => void }) {
  return (
    <fieldset className="editor-clash">
      <legend>Both changed {clash.place}</legend>
      {[false, true].map((mine) => (
        <label key={String(mine)} className="card">
          <input type="radio" name={clash.place} checked={mine === isMine} onChange={() => onChoose(mine)} />{" "}
          {mine ? "Yours" : "The file's"}
          <pre>{JSON.stringify(mine ? clash.mine : clash.theirs, null, 2) ?? "(removed)"}</pre>
        </label>
      ))}
    </fieldset>
  );
}
