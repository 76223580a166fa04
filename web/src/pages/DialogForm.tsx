import type { ReactNode } from "react";
import { Dialog } from "../ui/Dialog";
import { Alert } from "../ui/states";
import { useAction } from "../ui/useAction";

interface Props {
  title: string;
  /** On the button that submits. */
  verb: string;
  /** The dialog closes when this succeeds, and says why when it does not. */
  action: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

export function DialogForm({ title, verb, action, onClose, children }: Props) {
  const { run, busy, error } = useAction(() => action().then(onClose));
  return (
    <Dialog title={title} onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          run();
        }}
      >
        {children}
        {error && <Alert>{error}</Alert>}
        <footer className="row pages-buttons">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button className="primary" disabled={busy}>
            {verb}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
