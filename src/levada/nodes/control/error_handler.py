from collections.abc import Mapping
from typing import Any, Literal

from msgspec import UNSET

from levada.data.values import as_text
from levada.node import Context, Data, Example, Failure, Node

_TIMEOUT = {"step": "rates", "code": "timeout", "message": "no answer in 30 s"}


class ErrorHandler(Node, type="error_handler", effect="pure", quick=True):
    """Deal with another step's failure. Wire it `from` that step's `error` port; it is skipped if nothing fails."""

    strategy: Literal["log_and_continue", "fallback", "raise"] = "log_and_continue"
    """`log_and_continue` logs the error and passes it on; `fallback` logs it and gives `fallback_value`; `raise` fails
    with the same code."""
    fallback_value: Data = UNSET
    """What to go on with. Its templates see the error as `data`."""

    def __post_init__(self) -> None:
        if self.strategy == "fallback" and self.fallback_value is UNSET:
            raise ValueError('needs a "fallback_value" for the strategy "fallback"')

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        if "fallback_value" in config and "strategy" not in config:
            raise ValueError('needs "strategy: fallback" to use its "fallback_value"')

    def run(self, error: Any, context: Context) -> Data:
        fields = error if isinstance(error, dict) else {}
        code, message = as_text(fields.get("code") or "upstream_error"), as_text(fields.get("message", error))
        if step := fields.get("step"):
            message = f'step "{step}" failed: {message}'
        if self.strategy == "raise":
            raise Failure(message, code, output=fields.get("output"), retryable=False)
        context.log(f"{message} ({code})", "warning")
        return self.fallback_value if self.strategy == "fallback" else error

    examples = [
        Example({"strategy": "log_and_continue"}, given=_TIMEOUT, out=_TIMEOUT),
        Example({"strategy": "fallback", "fallback_value": {"EUR": 1}}, given=_TIMEOUT, out={"EUR": 1}),
        Example({"strategy": "raise"}, given=_TIMEOUT, fails="timeout"),
    ]
