"""What a stream needs of the step that each of its stages stands for."""

from collections.abc import Coroutine, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from levada.data.items import Collector

if TYPE_CHECKING:
    from levada.cluster import Cluster


class Context(Protocol):
    @property
    def folder(self) -> Path: ...

    @property
    def cluster(self) -> "Cluster | None": ...

    @property
    def notes(self) -> Mapping[str, Any]: ...

    def note(self, name: str, value: Any) -> None: ...

    async def commit(self) -> None: ...

    def block_on(self, work: Coroutine[Any, Any, None]) -> None: ...

    def log(self, message: str, level: Literal["info", "warning"] = "info") -> None: ...

    def collector(self) -> Collector: ...
