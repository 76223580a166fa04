"""On a cluster's worker: making the call that a step has sent."""

import inspect
from collections.abc import Callable
from typing import Any

from levada.data.artifacts import Artifacts, export, fetch
from levada.engine.failures import as_failure
from levada.node.ports import Outputs
from levada.workers.functions import waiter
from levada.workers.results import as_result


def apply(place: Artifacts, function: Callable[..., Any], sent: Any, *arguments: Any) -> Any:
    return place.work().run(lambda: export(function(fetch(sent), *arguments)))


def run_node(arguments: dict[str, Any], node: Any) -> dict[str, Any]:
    """Gives what its ports carry."""
    try:
        result = node.run(**arguments)
        if inspect.isawaitable(result):
            result = waiter()(result)
    except Exception as error:
        raise as_failure(error) from None
    ports = result if type(result) is Outputs else {"out": result}
    given = next(iter(arguments.values()), None)
    return {port: as_result(value, given) for port, value in ports.items()}
