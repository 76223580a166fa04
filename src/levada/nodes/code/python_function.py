from collections.abc import Mapping
from typing import Any

from levada.node import Code, Context, Data, Effect, Example, Node, PythonCode
from levada.nodes._calls import call_function, function_work
from levada.workers import UserCode


class PythonFunction(Node, type="python_function"):
    """Call your own Python, plain or async, with the step's input. The code is trusted.

    A table arrives as a list of records; or as Arrow, pandas or Polars when the parameter's annotation says so, and
    any of those may be returned. The function may change its input. What it prints goes to the run's log.
    """

    code: PythonCode | None = None
    """Python that defines `run(input_data)`."""
    import_path: Code | None = None
    """`module:name`, looked for in the flow's folder first."""
    pure: bool = False
    """It has no side effects, so it need not wait for the disk, and flow tests run it."""
    run_in_main_process: bool = True
    """If false, it runs in a worker process. Under a timeout it always does."""

    one_of = ("code", "import_path")
    ports = {"out": "What the function returned."}

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        UserCode.check(config.get("code"), config.get("import_path"))

    @classmethod
    def cluster_work(cls, config: Mapping[str, Any]) -> str | None:
        return function_work("it runs Python", config.get("code"))

    def step_effect(self) -> Effect:
        return "pure" if self.pure else "write"

    async def run(self, context: Context, data: Data = None) -> Any:
        code = UserCode.of(self.code, self.import_path, context.folder)
        return await call_function(context, code, data, {}, self.run_in_main_process)

    examples = [
        Example({"code": "def run(words):\n    return max(words, key=len)"}, given=["fig", "quince"], out="quince"),
        Example(
            {"import_path": "prices:with_tax", "pure": True},
            files={"prices.py": "def with_tax(cents):\n    return cents * 123 // 100\n"},
            given=200,
            out=246,
        ),
    ]
