import { Unplug } from "lucide-react";
import { useWaiting } from "../pages/waiting";

const WATCH_MS = 10_000;

/** Says when the server is out of reach. It is a strip above the page, so that unsaved work stays as it is. */
export function Connection() {
  const { error, mutate } = useWaiting(WATCH_MS);
  if (!error) return null;
  return (
    <div className="shell-connection row" role="alert">
      <Unplug />
      <span className="grow">
        {error.status === 401 ? (
          <>
            You are signed out. Open the link that <code>levada serve</code> printed, in another tab to keep unsaved
            work.
          </>
        ) : (
          `${error.message} What you see may be out of date.`
        )}
      </span>
      <button type="button" onClick={() => mutate()}>
        Try again
      </button>
    </div>
  );
}
