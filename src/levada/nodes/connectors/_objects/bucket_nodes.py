"""What the nodes of S3, Cloud Storage and Azure share."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from levada.data.buckets.access import Access
from levada.data.values import as_text
from levada.node import Assembled, Context, Duration, Filled, Node, require
from levada.nodes.connectors._objects.backend import Backend
from levada.nodes.connectors._objects.keys import Key, Selection
from levada.nodes.connectors._objects.reader import ObjectReader
from levada.nodes.connectors._objects.writer import ObjectWriter


@dataclass(frozen=True, slots=True)
class Trusted(Assembled):
    """Text from the flow's author or a secret. It says where credentials are sent, so data has no say in it."""

    text: str = field(repr=False)

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        if any(isinstance(piece, Filled) and not piece.trusted for piece in pieces):
            raise ValueError("must be written in the flow or come from a secret, not from the run's data")
        return cls("".join(piece if isinstance(piece, str) else as_text(piece.value) for piece in pieces))


class BucketNode(Node):
    """A provider's part of a reader and of a writer. It has no settings, as a node can inherit only one set."""

    if TYPE_CHECKING:
        anonymous: bool
        timeout: float

    extra: ClassVar[tuple[str, ...]]
    """The name of the extra, and then its modules."""

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require(*cls.extra)
        super().check_step(config, inputs, has_body)

    def access(self) -> Access:
        raise NotImplementedError

    def connect(self, context: Context) -> AbstractAsyncContextManager[Backend]:
        from levada.nodes.connectors._objects.bucket import connected

        return connected(self.access(), context)


class BucketReader(BucketNode, ObjectReader):
    key: Key | None = None
    """An object, or a glob such as `orders/**/*.csv`."""
    prefix: Key | None = None
    """In place of `key`: all objects whose key starts with this, at any depth. With neither, all are read."""
    anonymous: bool = False
    """Send no credentials, for what is public."""
    timeout: Duration = 60
    """The longest wait for the service to answer, or to send more."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.key and self.prefix:
            raise ValueError('needs only one of "key" and "prefix"')
        if self.key and not self.key.text.rpartition("/")[2]:
            raise ValueError(f'needs a "key" that names objects; for the folder "{self.key}" use "prefix"')
        _check_key(self.key or self.prefix)
        self.access()

    @classmethod
    def gives_table(cls, config: Mapping[str, Any]) -> bool:
        return super().gives_table({**config, "path": config.get("key")})

    def selection(self) -> Selection:
        return Selection(self.key) if self.key else Selection(self.prefix or Key("", ""), is_prefix=True)


class BucketWriter(BucketNode, ObjectWriter):
    anonymous: bool = False
    """Send no credentials, as to an emulator."""
    timeout: Duration = 60
    """The longest wait for the service to take a request, which holds about 5 MB."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_key(self.key or self.prefix)
        self.access()


def _check_key(key: Key | None) -> None:
    """obstore would drop a first slash without a word."""
    if key and {"", ".", ".."} & set(key.text.split("/")[:-1]):
        raise ValueError(f'needs a key with no "/" at its start, and no "//", "./" or "../", not "{key}"')
