import { ChevronLeft, ChevronRight, ChevronsLeft, ChevronsRight } from "lucide-react";
import { IconButton } from "../ui/IconButton";

export const PAGE = 50;

export function Pager({ start, total, onGo }: { start: number; total: number; onGo: (start: number) => void }) {
  const isFirst = start === 0;
  const isLast = start + PAGE >= total;
  function jump(form: FormData) {
    const row = Number(String(form.get("row")).replace(/[ ,_]/g, ""));
    if (Number.isInteger(row) && row > 0) onGo(Math.min(row, total) - 1);
  }
  return (
    <div className="data-pager">
      <form action={jump}>
        <input name="row" inputMode="numeric" aria-label="Go to row" placeholder="Go to row" autoComplete="off" />
      </form>
      <IconButton icon={ChevronsLeft} label="First page" disabled={isFirst} onClick={() => onGo(0)} />
      <IconButton
        icon={ChevronLeft}
        label="Previous page"
        disabled={isFirst}
        onClick={() => onGo(Math.max(0, start - PAGE))}
      />
      <IconButton icon={ChevronRight} label="Next page" disabled={isLast} onClick={() => onGo(start + PAGE)} />
      <IconButton icon={ChevronsRight} label="Last page" disabled={isLast} onClick={() => onGo(total - PAGE)} />
    </div>
  );
}
