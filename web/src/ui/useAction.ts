import { useState } from "react";

/** Something that a button asks of the server: whether it is under way, and why it was last refused. */
export function useAction<Given extends unknown[]>(action: (...given: Given) => Promise<unknown>) {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  function run(...given: Given): void {
    setBusy(true);
    setError(undefined);
    action(...given)
      .catch((refusal: Error) => setError(refusal.message))
      .finally(() => setBusy(false));
  }
  return { run, busy, error };
}
