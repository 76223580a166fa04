from typing import Any

from levada.node import Child, Context, Data, Duration, Example, FilePath, Node


class Subflow(Node, type="subflow", effect="read", waits=True):
    """Run another flow, with the input as its `trigger`, and give its output.

    The child's failure is the step's. A retry or a resume goes on with the same child, from where it failed.
    """

    flow_id: FilePath
    """The flow's file; `.yaml` may be left out. Or the `name` of a flow in the same folder."""
    flow_version: str = "latest"
    """Or the version of a text that has run, as `levada runs show` gives it."""
    wait_for_completion: bool = True
    """If false, `out` is `{run_id}` and the child goes its own way."""
    timeout_seconds: Duration | None = None
    """The child is cancelled after this long."""
    pass_secrets: bool = True
    """If false, the child and its own children are denied all secrets."""

    async def run(self, context: Context, data: Data = None) -> Any:
        version = None if self.flow_version == "latest" else self.flow_version
        child = Child(
            self.flow_id.path, data, version, self.wait_for_completion, self.timeout_seconds, self.pass_secrets
        )
        return await context.run_flow(child)

    examples = [
        Example(
            {"flow_id": "double.yaml"},
            files={"double.yaml": 'steps: {}\noutput: "{{ trigger.n * 2 }}"\n'},
            given={"n": 21},
            out=42,
        )
    ]
