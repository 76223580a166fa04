"""`conditions`: tests written as a field, an operator and a value, for the nodes that branch and filter."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import UNSET, Meta

from levada.data.values import as_text
from levada.node import Node, Settings
from levada.nodes.control._operators import OPERATORS

if TYPE_CHECKING:
    OperatorName = str
else:
    _WITHOUT_VALUE = [name for name, operator in OPERATORS.items() if operator.read is None]
    OperatorName = Annotated[Literal[tuple(OPERATORS)], Meta(extra_json_schema={"x-without-value": _WITHOUT_VALUE})]


class Condition(Settings):
    """A node adds `field`, in the form that suits it."""

    operator: OperatorName
    """The test."""
    value: Any = UNSET
    """What the field is compared with. If a template gives null, every positive test fails."""
    id: str | None = None
    """A name for editors; it changes nothing."""

    def __post_init__(self) -> None:
        read = OPERATORS[self.operator].read
        if read is None and self.value not in (UNSET, None, ""):
            raise ValueError(f'takes no "value" for {self.operator}')
        if read and self.value is UNSET:
            raise ValueError(f'needs a "value" for {self.operator}')
        if read and self.value is not None:
            self.value = read(self.value)

    def source(self, field: str, value: str, case_sensitive: bool) -> str:
        """The test as an expression, given those for the field and the value. The value itself is never source."""
        test, read, is_negated = OPERATORS[self.operator]
        if read is as_text:
            field, value = (f"str({field})", value) if case_sensitive else (f"lower(str({field}))", f"lower({value})")
        test = "false" if read and self.value is None else test.format(field=field, value=value)
        return f"not ({test})" if is_negated else test


class ConditionNode(Node):
    """A node that takes `condition` or `conditions`, and declares both."""

    one_of = ("condition", "conditions")

    combinator: Literal["AND", "OR"] = "AND"
    """Whether all of `conditions` must hold, or one is enough."""
    case_sensitive: bool = True
    """Whether the text operators tell capitals from small letters."""

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        if config.get("condition", "") is None:
            raise ValueError('needs "condition" to be an expression, not null')
        conditions = config.get("conditions")
        for position, each in enumerate(conditions if isinstance(conditions, list) else ()):
            operator = OPERATORS.get(each["operator"]) if isinstance(each, dict) else None
            if operator and operator.read and each.get("value") is None:
                raise ValueError(f'needs a "value" in "conditions[{position}]"; DOES_NOT_EXIST tests for null')
