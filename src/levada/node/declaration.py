"""`Node`: one class gives a node's settings, ports, effect, docs and examples."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, dataclass_transform, get_origin

import msgspec

from levada.chaining import Chainable
from levada.node.ports import Signature

if TYPE_CHECKING:
    import pyarrow as pa

    from levada.node.reading import Fault

Effect = Literal["pure", "read", "write"]


class Example(msgspec.Struct, frozen=True):
    """A use of a node: shown in its docs, and run as a test."""

    config: dict[str, Any]
    given: Any = None
    """The main input."""
    out: Any = None
    inputs: dict[str, Any] = {}
    """Named inputs."""
    ports: dict[str, Any] = {}
    """What other ports carry."""
    files: dict[str, str] = {}
    """Text files in the flow's folder beforehand."""
    writes: dict[str, str] = {}
    """Text files there afterwards."""
    fails: str | None = None
    """The code that it fails with."""


class _SettingsType(msgspec.StructMeta):
    """A struct can inherit fields from only one base. So a `mixin` has none: its subclasses get them as their own."""

    def __new__(
        cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], mixin: bool = False, **options: Any
    ) -> Any:
        lent = {key: field for base in bases for key, field in vars(base).get("_lent", {}).items()}
        own = namespace.get("__annotations__", {})
        if mixin:
            fields = [key for key, kind in own.items() if get_origin(kind) is not ClassVar]
            namespace["_lent"] = lent | {key: (own.pop(key), namespace.pop(key, msgspec.NODEFAULT)) for key in fields}
        elif lent:
            namespace["__annotations__"] = {key: kind for key, (kind, _) in lent.items()} | own
            namespace |= {key: default for key, (_, default) in lent.items() if key not in namespace}
        return super().__new__(cls, name, bases, namespace, kw_only=True, **options)


@dataclass_transform(kw_only_default=True, field_specifiers=(msgspec.field,))
class Settings(msgspec.Struct, metaclass=_SettingsType):
    """A group of settings: annotated fields, each with a docstring.

    `__post_init__` may raise `ValueError` for settings that do not go together. Its text goes on from "the step":
    `ValueError('needs "low" to be below "high"')`. With `mixin=True` it can be a base beside another that has settings.
    """

    one_of: ClassVar[tuple[str, ...]] = ()
    """Settings of which exactly one must be given."""


class Declaration:
    """What the engine, the checker and the docs know of a node."""

    def __init__(
        self,
        node: "type[Node]",
        type: str,
        effect: Effect = "write",
        category: str | None = None,
        quick: bool = False,
        waits: bool = False,
        joins: bool = False,
        decides: bool = False,
        responds: bool = False,
        streams: Literal["gives", "passes", "takes"] | None = None,
    ) -> None:
        self.node = node
        self.type = type
        self.effect = effect
        """`write` unless declared otherwise, as that is safe for any code."""
        package = node.__module__.split(".")
        self.is_built_in = package[:2] == ["levada", "nodes"]
        self.category = category or (package[2] if self.is_built_in else "custom")
        self.quick = quick
        """Its plain `def run` never blocks on small values, so for those it needs no thread."""
        self.waits = waits
        """It may wait for a long time, so tables that cross it are spooled."""
        self.joins = joins
        """It runs unless all its edges are dead, where others are skipped if any is."""
        self.decides = decides
        """Its `out` fires whatever it decides, so a step wired to that alone is likely a slip."""
        self.responds = responds
        """It may call `Context.respond`, so whoever starts its flow by a webhook or a form is kept waiting."""
        self.streams = streams
        """What it does with a stream. Its `run` gives a `Stage`, which runs together with those connected to it."""
        self.is_async = inspect.iscoroutinefunction(node.run)

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.node.run)


DECLARED: dict[str, "type[Node]"] = {}
"""Every node whose module has been imported, by type."""


class _NodeType(_SettingsType):
    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> Any:
        node = super().__new__(cls, name, bases, namespace, options.pop("mixin", False))
        if options:
            node.declaration = Declaration(node, **options)
            _register(node)
        return node


def _register(node: "type[Node]") -> None:
    from levada.node.registry import built_in

    name = node.declaration.type
    other = DECLARED.get(name)
    owner = built_in().get(name) or (other and other.__module__)
    # The same module may declare it again: a notebook cell that is run twice, or a reloaded file.
    if owner and owner != node.__module__:
        raise TypeError(f'the node type "{name}" is taken, by {owner}')
    DECLARED[name] = node


class Node(Settings, Chainable, metaclass=_NodeType):
    """Subclass with `type="name"`, and perhaps other options of `Declaration`; then write `run`.

    The parameters of `run` are the node's inputs (see `Signature`). It returns the value of `out`, or `Outputs`, or
    raises. A plain `def` runs off the event loop. An instance holds a step's settings and may serve many runs at once.
    """

    declaration: ClassVar[Declaration]
    ports: ClassVar[Mapping[str, str]] = {}
    """What each output port carries. `out` and `error` exist whether or not they are described."""
    examples: ClassVar[list[Example]] = []

    if TYPE_CHECKING:
        run: ClassVar[Callable[..., Any]]

    @classmethod
    def port_names(cls, config: Mapping[str, Any]) -> list[str]:
        """The ports besides `out` and `error`, given the settings as they are written."""
        return list(cls.ports)

    @classmethod
    def all_ports(cls, config: Mapping[str, Any]) -> list[str]:
        return list(dict.fromkeys(["out", *cls.port_names(config), "error"]))

    @classmethod
    def input_names(cls, config: Mapping[str, Any]) -> list[str]:
        """The inputs, given the settings as they are written."""
        return list(cls.declaration.signature.inputs)

    @classmethod
    def input_faults(cls, config: Mapping[str, Any], source: str | list[str] | dict[str, str] | None) -> "list[Fault]":
        """For a node that takes `Inputs`, but not just any: what is wrong with a step's `from`."""
        return []

    @classmethod
    def reconfigure(cls, config: Mapping[str, Any], columns: "Mapping[str, pa.Schema]") -> dict[str, Any]:
        """The settings, as they would be written, that suit inputs with these columns. It may block."""
        return dict(config)

    @classmethod
    def catalog_notes(cls) -> dict[str, Any]:
        """What its entry in the catalog has besides, or instead of, what is declared."""
        return {}

    @classmethod
    def gives_table(cls, config: Mapping[str, Any]) -> bool:
        """Whether it makes a table of its own with these settings, as far as is known before it runs."""
        return False

    @classmethod
    def after_scan(cls) -> Literal["row_wise", "merged"] | None:
        """How its SQL goes to a cluster with a scan of many files, for `levada explain`."""
        return None

    @classmethod
    def body_names(cls, config: Mapping[str, Any]) -> tuple[str, str] | None:
        """For a node that takes a body: the names under which the body sees its item and the item's position."""
        return None

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        """Raise `ValueError` for a step whose settings, as they are written, do not suit its wiring.

        This is also the place to `require` an optional library, so that its lack is found before the run.
        """

    @classmethod
    def keeps_state(cls, config: Mapping[str, Any]) -> bool:
        """Whether it uses `Context.keep` with these settings. A flow with such a step runs one at a time."""
        return False

    @classmethod
    def cluster_work(cls, config: Mapping[str, Any]) -> str | None:
        """For a node that uses `Context.send` with these settings: what it sends, in words for `levada explain`."""
        return None

    def acknowledge(self, kept: Any) -> None:
        """Tell the source what the step has kept. Called in a thread, once that is stored with the run's success.

        A kill may prevent the call, and a failure is only a warning: the next run must go by `Context.kept`.
        """

    def step_effect(self) -> Effect:
        """The effect with these settings."""
        return self.declaration.effect
