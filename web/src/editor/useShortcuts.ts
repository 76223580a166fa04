import { useEffect, useEffectEvent } from "react";

/** `keys` is as in `Ctrl+Shift+Z`, where Ctrl stands for ⌘ too. Without `run`, it is only listed. */
export interface Shortcut {
  keys: string[];
  does: string;
  run?: () => unknown;
  /** It works while a field has the focus. */
  anywhere?: boolean;
}

export interface Clipboard {
  /** The text to put on the clipboard, if there is any. */
  copy: () => string | undefined;
  remove?: () => void;
  paste?: (text: string) => void;
}

function keysOf({ key, ctrlKey, metaKey, shiftKey, altKey }: KeyboardEvent): string {
  const isLetter = /^[a-z]$/i.test(key);
  const held = [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shiftKey && isLetter && "Shift"];
  return [...held.filter(Boolean), isLetter ? key.toUpperCase() : key].join("+");
}

/** Keys pressed in a panel are that panel's: Backspace on one of its buttons must not delete a step. */
function isOnCanvas(): boolean {
  return !document.activeElement?.closest("input, textarea, select, [contenteditable], .editor-side, .editor-below");
}

export function useShortcuts(shortcuts: Shortcut[], clipboard: Clipboard): void {
  const press = useEffectEvent((event: KeyboardEvent) => {
    const shortcut = shortcuts.find(({ keys }) => keys.includes(keysOf(event)));
    if (!shortcut?.run || document.querySelector("dialog[open]") || !(shortcut.anywhere || isOnCanvas())) return;
    event.preventDefault();
    event.stopPropagation();
    shortcut.run();
  });
  const transfer = useEffectEvent((event: ClipboardEvent) => {
    if (!event.clipboardData || document.querySelector("dialog[open]") || !isOnCanvas()) return;
    if (event.type === "paste") return clipboard.paste?.(event.clipboardData.getData("text/plain"));
    const text = getSelection()?.toString() ? undefined : clipboard.copy();
    if (text === undefined) return;
    event.preventDefault();
    event.clipboardData.setData("text/plain", text);
    if (event.type === "cut") clipboard.remove?.();
  });
  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    addEventListener("keydown", (event) => press(event), { signal, capture: true });
    for (const type of ["copy", "cut", "paste"] as const)
      document.addEventListener(type, (event) => transfer(event), { signal });
    return () => listening.abort();
  }, []);
}
