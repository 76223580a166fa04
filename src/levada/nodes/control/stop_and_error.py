from typing import Annotated, Any, NoReturn

from msgspec import Meta

from levada.data.values import as_text
from levada.node import Data, Example, Failure, Node


class StopAndError(Node, type="stop_and_error", effect="pure", quick=True):
    """Fail on purpose, with a message and a code of your own. It is never retried."""

    error_message: Any = "the flow stopped itself"
    """A bare name in a template is a field of the input."""
    error_code: Annotated[str, Meta(min_length=1)] = "WORKFLOW_STOPPED"
    """The error's `code`."""

    def run(self, data: Data = None) -> NoReturn:
        raise Failure(as_text(self.error_message), self.error_code, retryable=False)

    examples = [
        Example(
            {"error_message": "Order {{id}} has no address", "error_code": "NO_ADDRESS"},
            given={"id": 7},
            fails="NO_ADDRESS",
        )
    ]
