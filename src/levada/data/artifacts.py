"""Values on their way between machines. Tables, long lists and large values go as files among the run's artifacts.

The coordinator calls `export(value)` in a step's thread, and sends the result with `current_work().artifacts`. The
worker calls `fetch` and `export` within `artifacts.work().run(...)`, and the coordinator fetches what comes back.
"""

import os
import pickle
from collections.abc import Callable
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from levada.data.disk import disk_failure, sync
from levada.data.home import default_home
from levada.data.items import Chunk, Items
from levada.data.lazy import Lazy
from levada.data.mirror import Mirror, adopt, fetched, hold
from levada.data.table import Spool, Table
from levada.data.work import Work, current_work
from levada.problems import Failure

LARGEST_DIRECT_BYTES = 1_000_000
_SEALED_BLOCK_BYTES = 2**26
_TAG_BYTES = 16


class Artifacts(NamedTuple):
    """Where one run's files are. It can be pickled, and holds no credentials."""

    folder: Path
    """As the coordinator has it."""
    key: str | None = None
    """What to encrypt files with, if they may hold a secret."""

    def work(self, step: str | None = None, log: Callable[[str], None] = lambda line: None) -> Work:
        """For a worker: work whose files are the run's."""
        return _WorkAway(step, _here(self.folder), log, lambda: self.key)


class _WorkAway(Work):
    def run(self, function: Callable[[], Any]) -> Any:
        self._held = hold(self.folder)
        return super().run(function)

    def new_file(self, suffix: str) -> Path:
        try:
            return super().new_file(suffix)
        except OSError:
            raise _unseen(self.folder) from None


class _ValueFile(NamedTuple):
    path: Path
    digest: bytes
    """Nothing is unpickled but what was exported, whoever else can write to the artifacts."""
    key: str | None


class Exported:
    """No tuple, so that Dask does not take it for a task."""

    def __init__(self, content: bytes | _ValueFile) -> None:
        self.content = content


def export(value: Any) -> Exported:
    """Anything that can be pickled, with tables and lazy lists at any depth. Tables are spooled. Blocks."""
    buffer = BytesIO()
    try:
        _Exporter(buffer, pickle.HIGHEST_PROTOCOL).dump(value)
    except RecursionError:
        raise Failure("the value is nested too deeply to send to another machine", "limit_exceeded") from None
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise Failure(f"the value cannot be sent to another machine: {error}") from None
    data = buffer.getvalue()
    return Exported(data if len(data) <= LARGEST_DIRECT_BYTES else _write(data))


def fetch(exported: Exported) -> Any:
    """The value again, on either side. A table's file is fetched when its rows are read. Blocks."""
    content = exported.content
    return pickle.loads(content if isinstance(content, bytes) else _read(content))


class _Exporter(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Table):
            spool = value.spool()
            return _table, (spool._replace(path=_shared(spool.path)),)
        if isinstance(value, Items):
            return _items, (_shared(value.path), value.chunks, value.step)
        if isinstance(value, Lazy):
            return list, (value.load(),)
        return NotImplemented


def _table(spool: Spool) -> Table:
    return Table.from_spool(spool._replace(path=_found(spool.path)))


def _items(path: Path, chunks: list[Chunk], step: str | None) -> Items:
    return Items(_found(path), chunks, step)


def _write(data: bytes) -> _ValueFile:
    work = current_work()
    path, key = work.new_file(".value"), work.spool_key()
    data = _crypt(data, key, path, is_sealed=False) if key else data
    try:
        path.write_bytes(data)
        sync(path)
    except OSError as error:
        raise disk_failure(error, "write", path) from None
    return _ValueFile(_shared(path), sha256(data).digest(), key)


def _read(file: _ValueFile) -> bytes:
    with fetched(_found(file.path)) as path:
        data = path.read_bytes()
    if sha256(data).digest() != file.digest:
        raise Failure(f"{path} was changed on its way between machines; run the flow again", "store_error")
    return _crypt(data, file.key, path, is_sealed=True) if file.key else data


def _crypt(data: bytes, key: str, path: Path, is_sealed: bool) -> bytes:
    """In blocks, as the cipher takes at most 2 GB. A file's name is random, and so makes the nonces."""
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    cipher, size = AESGCM(bytes.fromhex(key)), _SEALED_BLOCK_BYTES + _TAG_BYTES * is_sealed
    apply = cipher.decrypt if is_sealed else cipher.encrypt
    blocks = enumerate(range(0, len(data), size))
    return b"".join(apply(bytes.fromhex(path.stem) + n.to_bytes(4), data[at : at + size], None) for n, at in blocks)


def _shared(path: Path) -> Path:
    folder = current_work().folder
    name = adopt(path, folder)
    if mirror := Mirror.of(folder):
        mirror.send(path)
    return folder / name


def _here(folder: Path) -> Path:
    mirror = Mirror.of(folder)
    return mirror.under(Path(default_home()).expanduser().absolute()) if mirror else folder


def _found(path: Path) -> Path:
    if not (Mirror.of(path.parent) or os.path.exists(path)):
        raise _unseen(path.parent)
    return _here(path.parent) / path.name


def _unseen(folder: Path) -> Failure:
    advice = "set LEVADA_ARTIFACTS_URL to an object store, or to a folder that every machine has at the same path"
    message = f"the coordinator and the worker do not share the run's files in {folder}; {advice}"
    return Failure(message, "invalid_config", retryable=False)
