import { useState } from "react";

/** A name that changes on Enter or on leaving it, so that half a name never collides with another. */
export function NameInput({
  label,
  name,
  onRename,
}: {
  label: string;
  name: string;
  onRename: (name: string) => void;
}) {
  const [typed, setTyped] = useState<string>();
  function finish() {
    setTyped(undefined);
    if (typed?.trim() && typed.trim() !== name) onRename(typed.trim());
  }
  return (
    <input
      className="form-name"
      aria-label={label}
      spellCheck={false}
      value={typed ?? name}
      onChange={({ target }) => setTyped(target.value)}
      onBlur={finish}
      onKeyDown={(event) => {
        if (event.key === "Enter") event.preventDefault();
        if (event.key === "Escape") setTyped(undefined);
        // With Ctrl+S, the name is part of what is saved.
        else if (event.key === "Enter" || ((event.ctrlKey || event.metaKey) && event.key === "s")) finish();
      }}
    />
  );
}
