"""What the names in an expression stand for, in a run."""

import os
from datetime import UTC, datetime
from functools import cached_property
from hashlib import blake2b, shake_256
from typing import TYPE_CHECKING, Any

from levada.data.values import kind_of
from levada.engine.decide import are_live
from levada.expressions import Environment, Expression, Missing
from levada.flow.model import Reader, Step
from levada.node.reading import Lenient
from levada.problems import suggest

if TYPE_CHECKING:
    from levada.engine.scope import Scope


class RunNames(Environment):
    """The time and the seed are journaled, so a step that is repeated after a crash evaluates to the same values."""

    scope: "Scope"
    reader: Reader
    path: str
    started_at: float
    seed: bytes | None = None
    data: Any = None
    _draws = 0

    def lookup(self, name: str) -> Any:
        if name == "data":
            return self.data
        scope: Scope | None = self.scope
        while scope:
            if name in scope.graph.steps:
                try:
                    return scope.outputs[name]["out"]
                except KeyError:
                    raise Missing(f'step "{name}" gave no output') from None
            if name in scope.variables:
                return scope.variables[name]
            scope = scope.outer
        if name == "ports":
            return {owner: self.scope.ports_of(owner) for owner in self.reader.port_owners}
        if name == "state":
            return {kept: self.scope.run.state[kept] for kept in self.scope.run.flow.keys.state}
        return self._about_run() if name == "run" else self._field(name)

    def _field(self, name: str) -> Any:
        if not isinstance(self.data, dict):
            raise Missing(f'"{name}" is no step, and the input is {kind_of(self.data)}, which has no fields')
        if name not in self.data:
            raise Missing(f'"{name}" is no step and no field of the input; {suggest(name, self.data, "fields")}')
        return self.data[name]

    def _about_run(self) -> dict[str, Any]:
        run = self.scope.run
        started_at = datetime.fromtimestamp(run.journal.row.created_at, UTC)
        return {
            "id": run.id,
            "flow": run.flow.name,
            "folder": str(run.flow.folder),
            "started_at": started_at,
            "scheduled_at": run.terms.get("scheduled_at", started_at),
            "key": self._key,
        }

    @cached_property
    def _key(self) -> str:
        return blake2b(f"{self.scope.run.id}/{self.path}".encode(), digest_size=16).hexdigest()

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.started_at, UTC)

    def entropy(self, size: int) -> bytes:
        self.seed = self.seed or os.urandom(32)
        self._draws += 1
        return shake_256(self.seed + self._draws.to_bytes(8)).digest(size)

    def secret(self, name: str) -> str:
        run, reader = self.scope.run, self.reader
        # These send their secrets away. What they may get back is seen when their output is journaled.
        if not (isinstance(reader, Step) and reader.node.declaration.category in ("connectors", "ai")):
            run.mask.is_in_data = True
        return run.secret(name)


class ResultNames(RunNames, Lenient):
    """For an `output`, where a template that names something dead is null."""

    def __init__(self, scope: "Scope", reader: Reader) -> None:
        self.scope = scope
        self.reader = reader
        self.path = scope.prefix
        self.started_at = scope.run.clock.now()

    def is_void(self, expression: Expression) -> bool:
        return not are_live(self.reader.needs_of.get(expression, ()), self.scope.ports_of)
