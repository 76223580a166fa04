"""The classes that users subclass. Every setting is a class attribute, so an `__init__` need not call ours."""

from contextvars import ContextVar
from copy import deepcopy
from typing import Any, ClassVar

from levada.chaining import Chainable


class StreamStep(Chainable):
    """What the six classes share. Any of their methods may be `async`."""

    node_type: ClassVar[str]
    method_name: ClassVar[str | None] = None
    """The method that does its work."""
    setting_names: ClassVar[tuple[str, ...]] = ("bucket_size", "run_in_main_process", "workers", "input_key")

    step_id: str | None = None
    bucket_size: int = 1000
    input_key: str | None = None
    run_in_main_process: bool = True
    workers: int = 1

    def __init__(self, *, id: str | None = None, **settings: Any) -> None:
        if id is not None:
            self.step_id = id
        for name, value in settings.items():
            if name not in self.setting_names:
                known = ", ".join(("id", *self.setting_names))
                raise TypeError(f'{type(self).__name__} has no setting "{name}"; its settings are {known}')
            setattr(self, name, value)

    def start(self) -> Any:
        """Called before the first item, once in each process that runs the step."""

    def finalize(self) -> Any:
        """Called after the last item, and after a failure, if `start` had returned."""

    def as_step(self) -> tuple[str, dict[str, Any]]:
        """Its node type and config."""
        settings = {name: getattr(self, name) for name in self.setting_names}
        changed = {name: value for name, value in settings.items() if value != getattr(StreamStep, name, None)}
        return self.node_type, {"code": self, **changed}


class Extraction:
    """An extractor's positions in one run. They are kept apart from it, as it may serve several runs at once."""

    def __init__(self, extractor: object, last: Any) -> None:
        self.extractor = extractor
        self.last = last
        self.offered: Any = None


extraction: ContextVar[Extraction | None] = ContextVar("extraction", default=None)


class Extractor(StreamStep):
    """Write `extract(self)`, which yields items. With a second parameter it gets the step's input."""

    node_type = "extractor"
    method_name = "extract"
    setting_names = ("bucket_size", "run_in_main_process")

    @property
    def last_checkpoint(self) -> Any:
        """Where `extract` is to go on from: None at first, and after a restart the last position that is safe."""
        current = extraction.get()
        return current.last if current and current.extractor is self else None

    def checkpoint(self, position: Any) -> None:
        """Say that a restart from `position` would miss nothing but the items yielded so far."""
        if (current := extraction.get()) and current.extractor is self:
            current.offered = position if type(position) in (int, str) else deepcopy(position)


class Transformer(StreamStep):
    """Write `transform(self, item)`, whose result replaces the item."""

    node_type = "transformer"
    method_name = "transform"


class Filter(StreamStep):
    """Write `filter(self, item)`. `None` or `False` drops the item; anything else keeps it."""

    node_type = "filter"
    method_name = "filter"


class Loader(StreamStep):
    """Write `load(self, item)`. An item counts as loaded once that has returned."""

    node_type = "loader"
    method_name = "load"


class Bulker(StreamStep):
    """Gathers items into lists of `size`. The last may be shorter."""

    node_type = "bulker"
    setting_names = ("size", "bucket_size", "run_in_main_process", "input_key")

    size: int | None = None

    def __init__(self, size: int | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        if size is not None:
            self.size = size


class DeBulker(StreamStep):
    """Passes on each item of each collection."""

    node_type = "debulker"
    method_name = "debulk"

    def debulk(self, item: Any) -> Any:
        """The collection to take apart. It may be a generator."""
        return item
