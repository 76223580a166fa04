import { X } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { IconButton } from "./IconButton";

/** Open for as long as it is rendered. The focus starts on what is marked `data-first`, else on the first field. */
export function Dialog({ title, onClose, children }: { title: string; onClose: () => void; children: ReactNode }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    const shown = dialog.current as HTMLDialogElement;
    const opener = document.activeElement as HTMLElement | null;
    shown.showModal();
    (
      shown.querySelector<HTMLElement>("[data-first]") ?? shown.querySelector<HTMLElement>("input, textarea, select")
    )?.focus();
    return () => opener?.focus();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <div className="stack">
        <header className="row">
          <h2 className="grow">{title}</h2>
          <IconButton icon={X} label="Close" onClick={onClose} />
        </header>
        {children}
      </div>
    </dialog>
  );
}
