import { lazy, Suspense } from "react";
import { mutate, SWRConfig, type SWRConfiguration } from "swr";
import { Link, Route, Router, Switch } from "wouter";
import { useHashLocation } from "wouter/use-hash-location";
import type { Refusal } from "./api/client";
import { fromLink, links } from "./links";
import { ApprovalsPage } from "./pages/ApprovalsPage";
import { FlowsPage } from "./pages/FlowsPage";
import { HistoryPage } from "./pages/HistoryPage";
import { SecretsPage } from "./pages/SecretsPage";
import { WAITING } from "./pages/waiting";
import { Boundary } from "./shell/Boundary";
import { Connection } from "./shell/Connection";
import { Navigation } from "./shell/Navigation";
import "./shell/shell.css";
import { Titled } from "./shell/Titled";
import { Awaiting, Empty } from "./ui/states";
import { Toast } from "./ui/toast";

const EditorPage = lazy(async () => ({ default: (await import("./editor/EditorPage")).EditorPage }));
const RunPage = lazy(async () => ({ default: (await import("./runs/RunPage")).RunPage }));

const RETRY_MS = 3000;

const mayPass = ({ status }: Refusal) => status === 0 || status === 401 || status > 500;

const fetching: SWRConfiguration<unknown, Refusal> = {
  // A page that is opened again must not show what it had a moment ago as if it were fresh.
  dedupingInterval: 100,
  onError(error, key) {
    // `Connection` goes by that request alone.
    if (mayPass(error) && key !== WAITING) void mutate(WAITING);
  },
  onErrorRetry(error, _key, _options, retry) {
    if (mayPass(error)) setTimeout(retry, RETRY_MS);
  },
};

export function App() {
  return (
    <SWRConfig value={fetching}>
      <Router hook={useHashLocation}>
        <div className="shell">
          <Navigation />
          <Connection />
          <main>
            <Pages />
          </main>
        </div>
        <Toast />
      </Router>
    </SWRConfig>
  );
}

function Pages() {
  const [location] = useHashLocation();
  return (
    <Boundary place={location}>
      <Suspense fallback={<Awaiting />}>
        <Switch>
          <Route path={links.flows}>
            <Titled title="Flows">
              <FlowsPage />
            </Titled>
          </Route>
          <Route path="/edit/*">{({ "*": file }) => editor(fromLink(file))}</Route>
          <Route<Filters> path={/^\/runs(?:\/(?:all|of\/(?<flow>[^/]+))(?:\/(?<status>\w+))?)?$/}>{history}</Route>
          <Route path="/runs/:id">{({ id }) => run(id)}</Route>
          <Route path={links.approvals}>
            <Titled title="Approvals">
              <ApprovalsPage />
            </Titled>
          </Route>
          <Route path={links.secrets}>
            <Titled title="Secrets">
              <SecretsPage />
            </Titled>
          </Route>
          <Route>
            <Titled title="Not found">
              <Empty title="There is no such page">
                <Link href={links.flows}>Go to the flows</Link>
              </Empty>
            </Titled>
          </Route>
        </Switch>
      </Suspense>
    </Boundary>
  );
}

type Filters = { flow?: string; status?: string };

const history = ({ flow = "", status = "" }: Filters) => (
  <Titled title="Runs">
    <HistoryPage flow={fromLink(flow)} status={status} />
  </Titled>
);

const editor = (file: string) => (
  <Titled title={file}>
    <EditorPage key={file} file={file} />
  </Titled>
);

const run = (id: string) => (
  <Titled title={`Run ${id}`}>
    <RunPage key={id} id={id} />
  </Titled>
);
