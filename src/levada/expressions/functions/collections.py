from typing import Any
from levada.expressions.environment import Environment
from levada.expressions.functions.registry import function, Items
@function()
def default(value: Any, fallback: Any, *more: Any) -> Any: ...
@function()
def exists(value: Any) -> Any: ...
@function(scans=False)
def len_(value: Items) -> int:
    return len(value)
@function()
def sum_(value: Items) -> Any:
    return sum(value)
@function()
def secret(env: Environment, name: str) -> str:
    return env.secret(name)
