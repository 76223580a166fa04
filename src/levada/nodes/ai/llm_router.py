from math import inf
from typing import Annotated, Any, Literal

from msgspec import Meta

from levada.data.values import as_text, describe, parse_number
from levada.node import Data, Example, Failure, Node, Outputs, Record

_COST, _QUALITY = "cost_per_1k", "quality_score"


class LlmRouter(Node, type="llm_router", effect="pure", quick=True):
    """Choose the cheapest or the best of some models, for a later step to call."""

    models: Annotated[list[dict[str, Any]], Meta(min_length=1)]
    """Each has a `name`, a `cost_per_1k` and a `quality_score`, and any keys of your own, such as its `provider`."""
    strategy: Literal["cost", "quality"] = "cost"
    """The lowest cost or the highest quality. A tie goes by the other figure, then to the first listed."""
    min_quality: float | None = None
    """Pass over models whose `quality_score` is lower."""
    max_cost: float | None = None
    """Pass over models whose `cost_per_1k` is higher."""

    ports = {"out": "The input, unchanged.", "routing": "The chosen entry of `models`."}

    def __post_init__(self) -> None:
        needed = {_COST if self.strategy == "cost" else _QUALITY}
        needed |= {key for key, bound in ((_COST, self.max_cost), (_QUALITY, self.min_quality)) if bound is not None}
        for position, model in enumerate(self.models):
            if not model.get("name"):
                raise ValueError(f'needs a "name" in "models[{position}]"')
            for key in (_COST, _QUALITY):
                if _figure(model, key) is None and (key in needed or model.get(key) is not None):
                    found = f"not {describe(model[key])}" if key in model else "which has none"
                    raise ValueError(f'needs a number as the "{key}" of "{model["name"]}", {found}')

    def run(self, given: Data = None) -> Outputs:
        allowed = [model for model in self.models if self._allows(model)]
        if not allowed:
            message = 'none of "models" is within "min_quality" and "max_cost"; loosen those, or add a model'
            raise Failure(message, "invalid_config")
        return Outputs(out=given, routing=min(allowed, key=self._rank))

    def _allows(self, model: Record) -> bool:
        cost, quality = _figures(model)
        is_good = self.min_quality is None or quality >= self.min_quality
        return is_good and (self.max_cost is None or cost <= self.max_cost)

    def _rank(self, model: Record) -> tuple[float, float]:
        cost, quality = _figures(model)
        return (cost, -quality) if self.strategy == "cost" else (-quality, cost)

    examples = [
        Example(
            {
                "min_quality": 70,
                "models": [
                    {"name": "large", "cost_per_1k": 0.01, "quality_score": 95},
                    {"name": "medium", "cost_per_1k": 0.002, "quality_score": 80},
                    {"name": "small", "cost_per_1k": 0, "quality_score": 40},
                ],
            },
            given="Explain the bill.",
            out="Explain the bill.",
            ports={"routing": {"name": "medium", "cost_per_1k": 0.002, "quality_score": 80}},
        )
    ]


def _figure(model: Record, key: str) -> float | None:
    number = parse_number(as_text(model.get(key)))
    return None if number is None else float(number)


def _figures(model: Record) -> tuple[float, float]:
    """Cost and quality. One that is not given loses a tie."""
    cost, quality = _figure(model, _COST), _figure(model, _QUALITY)
    return inf if cost is None else cost, -inf if quality is None else quality
