import { useEffect } from "react";
import { useStore } from "zustand";
import { call } from "../api/client";
import type { Outline } from "../api/drafts";
import { toast } from "../ui/toast";
import { follow } from "./disk";
import { type Editor, isDirty } from "./store";

const CHECK_DELAY_MS = 200;
const FOLLOW_MS = 2500;

/** While the page is shown: checks the draft as it changes, and follows the file. */
export function useUpkeep(editor: Editor): void {
  const draft = useStore(editor, (state) => state.sheet.document);
  useEffect(() => {
    const { disk, saved, typing } = editor.getState();
    if (draft === saved.document) return editor.setState({ outline: disk.outline });
    const stale = new AbortController();
    const timer = setTimeout(
      () => {
        call<Outline>("POST", "/drafts/check", { file: disk.file, document: draft }, stale.signal).then(
          (outline) => editor.setState({ outline }),
          (error: unknown) => stale.signal.aborted || toast(error),
        );
      },
      typing ? CHECK_DELAY_MS : 0,
    );
    return () => {
      clearTimeout(timer);
      stale.abort();
    };
  }, [editor, draft]);

  useEffect(() => {
    const look = () => document.hidden || follow(editor);
    const timer = setInterval(look, FOLLOW_MS);
    addEventListener("focus", look);
    return () => {
      clearInterval(timer);
      removeEventListener("focus", look);
      const state = editor.getState();
      if (isDirty(state)) toast(`${state.disk.file} is not saved. Your edits are kept until this tab is closed.`);
    };
  }, [editor]);
}
