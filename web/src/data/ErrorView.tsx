import type { StepError } from "../api/steps";
import { Alert } from "../ui/states";
import { JsonTree } from "./JsonTree";

export function ErrorView({ error }: { error: StepError }) {
  return (
    <div className="data-error">
      <Alert>
        {error.message} <code className="muted">{error.code}</code>
        {error.output != null && (
          <div className="data-tree">
            <JsonTree name="output" value={error.output} lines={0} />
          </div>
        )}
      </Alert>
    </div>
  );
}
