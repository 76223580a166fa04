from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import UNSET, Meta

from levada.data.values import as_text
from levada.node import Context, Data, Example, Expression, Node, Outputs, Settings
from levada.problems import listing

_RESERVED = ("out", "error", "fallback", "no_match")


class Branch(Settings):
    one_of = ("value", "condition")

    name: str | bool
    """The name of its port."""
    value: Any = UNSET
    """It is taken if `match` is the same text as this."""
    condition: Expression | None = None
    """It is taken if this holds."""
    id: str | None = None
    """A name for editors; it changes nothing."""

    def __post_init__(self) -> None:
        if self.value is UNSET and self.condition is None:
            raise ValueError('needs "condition" to be an expression, not null,')

    def is_taken(self, context: Context, match: str) -> bool:
        return bool(self.condition.evaluate(context)) if self.condition else as_text(self.value) == match


class Switch(Node, type="switch", effect="pure", quick=True, decides=True):
    """Send the input down the first branch that matches. Each branch is a port; the steps on the others are skipped."""

    branches: Annotated[list[Branch], Meta(min_length=1)]
    """In the order in which they are tried."""
    match: Any = UNSET
    """What each branch's `value` is compared with, as text: `"{{ data.plan }}"`."""
    fallback: bool = False
    """Send what matches no branch to the port `fallback`."""

    ports = {
        "out": "`{taken}`: the branch's name, `fallback` or `no_match`.",
        "fallback": "The input, if no branch matched and `fallback` is set.",
    }

    @classmethod
    def port_names(cls, config: Mapping[str, Any]) -> list[str]:
        return [*(as_text(branch.get("name")) for branch in _written(config)), "fallback"]

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        branches, names = _written(config), cls.port_names(config)[:-1]
        if not branches or branches != config["branches"] or any("{{" in name or not name for name in names):
            raise ValueError("needs its branches and their names to be written out, since they are its ports")
        for position, name in enumerate(names):
            if name in _RESERVED:
                raise ValueError(f'needs another name for the branch "{name}"; {listing(_RESERVED)} are taken')
            if name in names[:position]:
                raise ValueError(f'has two branches named "{name}"; rename one, or give one a "condition" for both')
        if ("match" in config) != any("value" in branch for branch in branches):
            raise ValueError('takes "match" and branches with a "value" only together')

    def run(self, context: Context, data: Data = None) -> Outputs:
        match = "" if self.match is UNSET else as_text(self.match)
        for branch in self.branches:
            if branch.is_taken(context, match):
                name = as_text(branch.name)
                return Outputs({"out": {"taken": name}, name: data})
        if self.fallback:
            return Outputs(out={"taken": "fallback"}, fallback=data)
        return Outputs(out={"taken": "no_match"})

    examples = [
        Example(
            {"match": "{{ data.code }}", "branches": [{"name": "ok", "value": 200}, {"name": "gone", "value": 410}]},
            given={"code": "410"},
            out={"taken": "gone"},
            ports={"gone": {"code": "410"}},
        ),
        Example(
            {"branches": [{"name": "heavy", "condition": "data.kg > 30"}], "fallback": True},
            given={"kg": 2},
            out={"taken": "fallback"},
            ports={"fallback": {"kg": 2}},
        ),
    ]


def _written(config: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The branches as the flow has them, which may be malformed."""
    branches = config.get("branches")
    return [branch for branch in branches if isinstance(branch, dict)] if isinstance(branches, list) else []
