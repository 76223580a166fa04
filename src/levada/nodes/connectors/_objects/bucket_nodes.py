"""What the nodes of S3, Cloud Storage and Azure share."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, ClassVar

from levada.data.buckets.access import Access
from levada.node import Context, Duration, Node, require
from levada.nodes.connectors._objects.backend import Backend
from levada.nodes.connectors._objects.keys import Key, Selection
from levada.nodes.connectors._objects.reader import ObjectReader
from levada.nodes.connectors._objects.writer import ObjectWriter


class BucketNode(Node, mixin=True):
    """A provider's part of a reader and of a writer."""

    anonymous: bool = False
    """Send no credentials: for what is public, or to an emulator."""
    timeout: Duration = 60
    """The longest wait for the service to answer, to send more, or to take a request of about 5 MB."""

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
    def __post_init__(self) -> None:
        super().__post_init__()
        _check_key(self.key or self.prefix)
        self.access()


def _check_key(key: Key | None) -> None:
    """obstore would drop a first slash without a word."""
    if key and {"", ".", ".."} & set(key.text.split("/")[:-1]):
        raise ValueError(f'needs a key with no "/" at its start, and no "//", "./" or "../", not "{key}"')
