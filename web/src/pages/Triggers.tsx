import { CalendarClock, ClipboardList, FolderSearch, Radio, Webhook } from "lucide-react";
import type { Trigger } from "./listed";

const ICONS = { webhook: Webhook, form: ClipboardList, schedule: CalendarClock, kafka: Radio, file: FolderSearch };
const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
] as const;

export function Triggers({ triggers }: { triggers: Trigger[] }) {
  if (!triggers.length) return <span className="muted">By hand</span>;
  return triggers.map((trigger, position) => {
    const Icon = ICONS[trigger.kind];
    const text = inWords(trigger);
    return (
      <div key={position}>
        <div className="row" title={text}>
          <Icon className="muted" role="img" aria-label={trigger.kind} />
          <span className="clipped">{text}</span>
        </div>
        {trigger.kind === "kafka" && trigger.held_up && <div className="pages-wary">{trigger.held_up}</div>}
      </div>
    );
  });
}

function inWords(trigger: Trigger): string {
  switch (trigger.kind) {
    case "webhook":
      return `${trigger.method} /hooks/${trigger.path}`;
    case "form":
      return `/hooks/${trigger.path}`;
    case "file":
      return trigger.path;
    case "kafka":
      return trigger.topic;
    case "schedule":
      if (trigger.every) return `Every ${interval(Number(trigger.every))}`;
      return `${trigger.cron ?? `Once, at ${trigger.at}`} (${trigger.timezone})`;
  }
}

function interval(seconds: number): string {
  const [unit, length] = UNITS.find(([, length]) => seconds % length === 0) ?? ["s", 1];
  return `${seconds / length} ${unit}`;
}
