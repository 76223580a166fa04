import { create } from "zustand";

const SHOWN_MS = 5000;
const useMessage = create(() => "");
let timer: number | undefined;

/** Say something for a few seconds. Fit for `.catch(toast)`. */
export function toast(message: unknown): void {
  useMessage.setState(message instanceof Error ? message.message : String(message));
  clearTimeout(timer);
  timer = window.setTimeout(() => useMessage.setState(""), SHOWN_MS);
}

export function Toast() {
  return (
    <div className="toast" role="status">
      {useMessage()}
    </div>
  );
}
