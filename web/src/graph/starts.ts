/** A flow's triggers, in a few words each. */

import type { FlowDocument } from "../api/drafts";
import { isObject, type JsonObject } from "../api/json";

export interface Start {
  /** The trigger's key, or `manual`. */
  kind: string;
  detail: string;
}

function detailOf(kind: string, settings: JsonObject): string {
  if (kind === "webhook") return `${settings.method ?? "POST"} ${settings.path ?? ""}`;
  if (settings.every) return `every ${settings.every}`;
  return String(settings.cron ?? settings.at ?? settings.path ?? settings.topic ?? "");
}

/** Never none: any flow can be started by hand. */
export function startsOf(document: FlowDocument): Start[] {
  const triggers = Array.isArray(document.triggers) ? document.triggers.filter(isObject) : [];
  const starts = triggers
    .flatMap((trigger) => Object.entries(trigger))
    .map(([kind, settings]) => ({ kind, detail: isObject(settings) ? detailOf(kind, settings) : "" }));
  const fields = document.input?.properties;
  const detail = isObject(fields) ? Object.keys(fields).join(", ") : "";
  return starts.length ? starts : [{ kind: "manual", detail: detail || "by hand or API" }];
}
