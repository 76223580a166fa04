import { createContext, useCallback, useLayoutEffect, useMemo, useRef } from "react";
import type { StepPath } from "../api/drafts";
import type { Edge } from "./edges";

type AddAfter = (path: StepPath, handle: string) => void;
type Disconnect = (edge: Edge) => void;

/** What the buttons on cards and wires do. One that is absent has no button. */
export const Actions = createContext<{ addAfter?: AddAfter; disconnect?: Disconnect }>({});

/** One function for good, which calls the latest. A new one would draw every card again. */
export function useStable<A extends unknown[]>(action: ((...given: A) => void) | undefined) {
  const latest = useRef(action);
  useLayoutEffect(() => {
    latest.current = action;
  });
  const stable = useCallback((...given: A) => latest.current?.(...given), []);
  return action && stable;
}

export function useActions(onAddAfter?: AddAfter, onDisconnect?: Disconnect) {
  const addAfter = useStable(onAddAfter);
  const disconnect = useStable(onDisconnect);
  return useMemo(() => ({ addAfter, disconnect }), [addAfter, disconnect]);
}
