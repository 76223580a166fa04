/** A card for each kind of shape. */

import type { NodeProps } from "@xyflow/react";
import {
  CalendarClock,
  ClipboardList,
  FolderOpen,
  Funnel,
  LifeBuoy,
  type LucideIcon,
  Play,
  Radio,
  Repeat,
  RotateCw,
  TriangleAlert,
  Webhook,
  Zap,
} from "lucide-react";
import { type CSSProperties, memo, type ReactNode } from "react";
import { Status } from "../ui/Status";
import type { Card, Face } from "./cards";
import { categoryOf } from "./categories";
import { Sockets } from "./Sockets";

type Props = NodeProps<Card>;

const STARTS = new Map<string, [string, LucideIcon]>([
  ["manual", ["Start", Play]],
  ["schedule", ["Schedule", CalendarClock]],
  ["webhook", ["Webhook", Webhook]],
  ["form", ["Form", ClipboardList]],
  ["file", ["New file", FolderOpen]],
  ["kafka", ["Kafka", Radio]],
]);

function Heading({ icon: Icon, title, caption }: { icon: LucideIcon; title: string; caption: string }) {
  return (
    <div className="graph-heading" title={`${title}\n${caption}`}>
      <span className="graph-icon">
        <Icon />
      </span>
      <div className="grow">
        <div className="graph-title">{title}</div>
        <div className="graph-caption clipped">{caption}</div>
      </div>
    </div>
  );
}

function Badges({ face: { problems, when, retries, status } }: { face: Face }) {
  const messages = problems.map((problem) => problem.message).join("\n");
  const count = `${problems.length} ${problems.length === 1 ? "problem" : "problems"}`;
  return (
    <div className="graph-badges">
      {when && (
        <span role="img" aria-label={`Only when ${when}`} title={`Only when ${when}`}>
          <Funnel />
        </span>
      )}
      {retries && (
        <span role="img" aria-label="Has retries" title="Has retries">
          <RotateCw />
        </span>
      )}
      {problems.length > 0 && (
        <span className="graph-problems" role="img" aria-label={count} title={messages}>
          <TriangleAlert />
          {problems.length}
        </span>
      )}
      {status && status !== "pending" && <Status status={status} bare />}
    </div>
  );
}

function Body({ card, colour, children }: { card: Props; colour: string; children: ReactNode }) {
  const { id, type, data, isConnectable } = card;
  const isBroken = data.problems.some((problem) => problem.severity === "error");
  return (
    <div
      className={type === "loop" || type === "failure" ? "graph-card graph-frame" : "graph-card"}
      style={{ "--category": colour } as CSSProperties}
      data-step={id}
      data-kind={type}
      data-status={data.status}
      data-severity={data.problems.length ? (isBroken ? "error" : "warning") : undefined}
    >
      {children}
      <Badges face={data} />
      <Sockets path={id} sockets={data.sockets} isConnectable={isConnectable} />
    </div>
  );
}

function StepCard(card: Props) {
  const { icon, colour } = categoryOf(card.data.category);
  return (
    <Body card={card} colour={colour}>
      <Heading icon={card.type === "loop" ? Repeat : icon} title={card.data.title} caption={card.data.caption} />
    </Body>
  );
}

function TriggerCard(card: Props) {
  return (
    <Body card={card} colour="var(--accent)">
      {card.data.starts.map(({ kind, detail }, at) => {
        const [title, icon] = STARTS.get(kind) ?? [kind, Zap];
        return <Heading key={at} icon={icon} title={title} caption={detail} />;
      })}
    </Body>
  );
}

function FailureCard(card: Props) {
  return (
    <Body card={card} colour="var(--bad)">
      <Heading icon={LifeBuoy} title="On failure" caption="when the run has failed" />
    </Body>
  );
}

export const FACES = {
  step: memo(StepCard),
  loop: memo(StepCard),
  trigger: memo(TriggerCard),
  failure: memo(FailureCard),
};
