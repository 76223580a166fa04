"""What a stream needs of the step that each of its stages stands for."""

from collections.abc import Coroutine, Mapping
from typing import Any, Literal, Protocol

from levada.data.items import Collector


class Context(Protocol):
    @property
    def notes(self) -> Mapping[str, Any]: ...

    def note(self, name: str, value: Any) -> None: ...

    async def commit(self) -> None: ...

    def block_on(self, work: Coroutine[Any, Any, None]) -> None: ...

    def log(self, message: str, level: Literal["info", "warning"] = "info") -> None: ...

    def collector(self) -> Collector: ...
