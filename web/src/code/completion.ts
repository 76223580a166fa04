import { type Completion, type CompletionSource, insertCompletionText, snippet } from "@codemirror/autocomplete";
import { askNames, type Name } from "./asking";
import { accessor, beingTyped, openExpression } from "./cursor";
import type { Scope } from "./scope";

const BOOSTS = { field: 3, variable: 2, step: 1, function: -50 };

/** `isBare`: the whole text is an expression, and not only what is within `{{ }}`. */
export function completion(isBare: boolean, latest: () => { scope: Scope | null; names: string[] }): CompletionSource {
  return async (context) => {
    const { scope, names } = latest();
    const before = context.state.sliceDoc(0, context.pos);
    const expression = isBare ? before : openExpression(before);
    const typed = expression === null ? null : beingTyped(expression);
    if (!scope || !typed) return null;
    const hasJustOpened = !isBare && !expression?.trim();
    if (!(typed.of || typed.word || hasJustOpened || context.explicit)) return null;

    const request = new AbortController();
    context.addEventListener("abort", () => request.abort());
    // The preview says why the server gives no answer.
    const found = await askNames(scope, names, typed.of, request.signal).catch(() => []);
    return { from: context.pos - typed.word.length, options: found.map(option), validFor: /^[\p{L}\p{N}_]*$/u };
  };
}

function option({ name, kind, detail }: Name): Completion {
  const shown = { label: name, type: kind, detail, boost: BOOSTS[kind] };
  if (kind === "function") return { ...shown, detail: detail.slice(name.length), apply: snippet(`${name}(\${})`) };
  if (kind !== "field") return shown;
  return {
    ...shown,
    apply: (view, _, from, to) => view.dispatch(insertCompletionText(view.state, accessor(name), from - 1, to)),
  };
}
