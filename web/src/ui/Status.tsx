import { Ban, CircleCheck, CircleDashed, CircleX, Clock, Hourglass, LoaderCircle, SkipForward } from "lucide-react";
import type { RunStatus, StepStatus } from "../api/status";

const ICONS = {
  pending: CircleDashed,
  queued: Clock,
  running: LoaderCircle,
  waiting: Hourglass,
  succeeded: CircleCheck,
  failed: CircleX,
  skipped: SkipForward,
  cancelled: Ban,
};

/** With `bare`, the icon alone. */
export function Status({ status, bare }: { status: RunStatus | StepStatus; bare?: boolean }) {
  const Icon = ICONS[status];
  return (
    <span
      className="status"
      data-status={status}
      role={bare ? "img" : undefined}
      aria-label={bare ? status : undefined}
    >
      <Icon />
      {!bare && status}
    </span>
  );
}
