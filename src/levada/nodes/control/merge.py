from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import chain, zip_longest
from typing import Any, Literal

from levada.data.lazy import Lazy, loaded
from levada.data.values import kind_of
from levada.node import Data, Example, Failure, Inputs, Node, Table, as_rows


class Merge(Node, type="merge", effect="pure", quick=True, joins=True):
    """Bring branches together. It runs once, when all its edges have ended, and is skipped only if all are dead.

    | `strategy` | Gives |
    |---|---|
    | `wait_for_all` | An object keyed by input name (for a list, step id), with null for a dead edge |
    | `first` | The first live input in the order of `from` |
    | `concat` | The items of all, in that order. With a table among them, a table, joined by column name |
    | `zip` | A list for each position, with null where an input has run out |
    | `deep_merge` | One object. Objects are merged at every depth; of other values, lists too, the last wins |

    To `concat` and `zip`, an object or a single value is a list of one, and null is an error.
    """

    strategy: Literal["wait_for_all", "first", "concat", "zip", "deep_merge"] = "wait_for_all"
    """How the inputs become one value."""

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        if inputs < 2:
            raise ValueError('needs two or more inputs: a list or a mapping under "from"')

    def run(self, inputs: Inputs) -> Data:
        match self.strategy:
            case "wait_for_all":
                return {name: _nestable(inputs.get(name)) for name in inputs.names}
            case "first":
                return next(iter(inputs.values()), None)
            case "concat":
                return _concat({name: _items(name, value) for name, value in inputs.items()})
            case "zip":
                return list(map(list, zip_longest(*(loaded(_items(name, value)) for name, value in inputs.items()))))
            case "deep_merge":
                return reduce(_overlaid, (_object(name, value) for name, value in inputs.items()), {})

    examples = [
        Example({}, inputs={"order": {"id": 7}, "stock": 3}, out={"order": {"id": 7}, "stock": 3}),
        Example({"strategy": "concat"}, inputs={"old": [{"id": 1}], "new": {"id": 2}}, out=[{"id": 1}, {"id": 2}]),
        Example({"strategy": "zip"}, inputs={"ids": [1, 2], "names": ["Ana"]}, out=[[1, "Ana"], [2, None]]),
        Example(
            {"strategy": "deep_merge"},
            inputs={"usual": {"page": {"size": "A4", "copies": 1}}, "chosen": {"page": {"copies": 2}}},
            out={"page": {"size": "A4", "copies": 2}},
        ),
    ]


def _nestable(value: Any) -> Any:
    """A table within a value is no longer computed by its readers, so it has to be on the disk."""
    if isinstance(value, Table):
        value.spool()
    return value


def _items(name: str, value: Any) -> Sequence[Any]:
    if value is None:
        raise Failure(f'the input "{name}" is null, not a list; to count it as empty, write "{{{{ default(…, []) }}}}"')
    return value if isinstance(value, list | Lazy) else [value]


def _concat(inputs: Mapping[str, Sequence[Any]]) -> Sequence[Any]:
    if not any(isinstance(items, Table) for items in inputs.values()):
        return list(chain.from_iterable(map(loaded, inputs.values())))
    from levada.nodes.control._concat import concat_tables

    parts = (as_rows(items, f'beside a table, the input "{name}"') for name, items in inputs.items())
    return concat_tables([rows if isinstance(rows, Table) else Table.from_records(rows) for rows in parts])


def _object(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Failure(f'deep_merge needs objects, but the input "{name}" is {kind_of(value)}')
    return value


def _overlaid(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _overlaid(under.get(key), value) for key, value in over.items()}
