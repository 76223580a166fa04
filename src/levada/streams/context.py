"""What a stream needs of the step that each of its stages stands for."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol

from levada.data.items import Collector


class Context(Protocol):
    @property
    def notes(self) -> Mapping[str, Any]: ...

    def note(self, name: str, value: Any) -> None: ...

    def log(self, message: str, level: Literal["info", "warning"] = "info") -> None: ...

    def collector(self) -> Collector: ...
