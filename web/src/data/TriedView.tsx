import { useState } from "react";
import type { StepPath } from "../api/drafts";
import type { Tried } from "../api/steps";
import { Status } from "../ui/Status";
import { ErrorView } from "./ErrorView";
import { JsonTree } from "./JsonTree";
import { carriedAt, PortPicker, type Side, sideOf } from "./PortPicker";
import { CarriedView } from "./ValueView";

export function TriedView({ tried, path }: { tried: Tried; path: StepPath }) {
  const [chosen, setChosen] = useState<Side>();
  const side = sideOf(tried, chosen);
  const carried = carriedAt(tried, side);
  const remark = remarkOn(tried, path);
  return (
    <>
      {remark && <p className="data-remark">{remark}</p>}
      {tried.error && <ErrorView error={tried.error} />}
      {tried.settings && (
        <section className="card data-tree" aria-label="Settings">
          <JsonTree name="settings" value={tried.settings} />
        </section>
      )}
      {carried && (
        <section className="card data-view" aria-label="Step data">
          <header className="data-bar">
            <PortPicker ports={tried} side={side} onPick={setChosen} />
            <div className="data-facts">{tried.status !== "held" && <Status status={tried.status} />}</div>
          </header>
          <CarriedView carried={carried} />
        </section>
      )}
      {tried.logs.length > 0 && (
        <pre className="data-logs">{tried.logs.map(({ step, message }) => `${step}: ${message}`).join("\n")}</pre>
      )}
    </>
  );
}

function remarkOn({ status, step }: Tried, path: StepPath): string | undefined {
  const isOther = step !== null && step !== path;
  const advice = "Run the flow, then try this step on that run’s data.";
  if (status === "skipped") return "With this data the step is skipped.";
  if (status === "waiting") return `It stopped at “${step}”, which waits. ${isOther ? advice : ""}`;
  if (status === "failed") return isOther ? `It stopped at “${step}”, which failed.` : undefined;
  if (status !== "held") return undefined;
  return isOther
    ? `It stopped at “${step}”, which writes. Nothing was written. This is what that step would be given.`
    : "This step writes, so it was not carried out. This is what it would be given.";
}
