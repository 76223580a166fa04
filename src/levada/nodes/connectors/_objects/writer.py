"""`ObjectWriter`: write local files, all of them, and only then send them."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, NamedTuple

from levada.data.formats.compression import EXTENSIONS
from levada.data.formats.files import File, write_file
from levada.data.formats.options import WriteOptions
from levada.data.formats.registry import FORMATS, format_of, written_format
from levada.node import Context, Inputs, NameList, Node, Record
from levada.nodes._file_content import check_suited, content_of
from levada.nodes.connectors._objects.backend import Backend
from levada.nodes.connectors._objects.folder import add_files, replace_folder
from levada.nodes.connectors._objects.keys import Key
from levada.nodes.connectors._objects.transfer import copies, own_name


class _Written(NamedTuple):
    files: dict[str, Path]
    """By key; partitions, by their name below the folder."""
    rows: int
    size: int


class ObjectWriter(Node, WriteOptions):
    """A member adds its settings and `connect`."""

    key: Key | None = None
    """The file to make or replace; with `partition_by`, the folder, whose earlier partitions are replaced."""
    prefix: Key | None = None
    """In place of `key`: the start of a new name, such as `orders/`. The rest is made from `run.key`, so each run
    adds a file, and a retry or a resume lands on the same one. The format is JSON unless `file_format` is set."""
    partition_by: NameList | None = None
    """Columns whose values name folders, as in `country=PT/`."""

    one_of = ("key", "prefix")
    ports = {"out": "`{rows, bytes, files, key, url}`: how much was written, in how many files, and where."}

    def __post_init__(self) -> None:
        WriteOptions.__post_init__(self)
        if self.key and not self.partition_by and not self.key.text.rpartition("/")[2]:
            raise ValueError(f'needs a "key" that ends in the name of a file; for the folder "{self.key}" use "prefix"')

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        if found := written_format({**config, "path": config.get("key")}):
            check_suited(found, inputs > 1, bool(config.get("partition_by")))

    def connect(self, context: Context) -> AbstractAsyncContextManager[Backend]:
        raise NotImplementedError

    async def run(self, inputs: Inputs, context: Context) -> Record:
        name = self.key.text if self.key else own_name(context) + self._extension()
        async with copies(context) as folder:
            written = await context.in_thread(lambda: self._write(inputs, name, folder, context))
            async with self.connect(context) as backend:
                key = await self._send(backend, name, written.files, folder)
        counts = {"rows": written.rows, "bytes": written.size, "files": len(written.files)}
        return counts | {"key": key, "url": backend.url(key)}

    def _extension(self) -> str:
        packed = next((end for end, each in EXTENSIONS.items() if each == self.compression), "")
        return FORMATS[self.file_format or "json"].extensions[0] + packed

    def _write(self, inputs: Inputs, name: str, folder: Path, context: Context) -> _Written:
        data = content_of(inputs, format_of(name, self.file_format), bool(self.partition_by))
        if self.partition_by:
            from levada.data.formats.partitions import partitions

            parts = partitions(data, self.partition_by, name, self)
        else:
            parts = iter([(name, data)])
        files: dict[str, Path] = {}
        rows = 0
        for part_name, part in parts:
            context.checkpoint()
            files[part_name] = path = folder / f"{len(files)}.part"
            rows += write_file(part, File(part_name, path), self)
        return _Written(files, rows, sum(path.stat().st_size for path in files.values()))

    async def _send(self, backend: Backend, name: str, files: dict[str, Path], scratch: Path) -> str:
        """Gives the key of the file, or of the folder of partitions."""
        if not self.partition_by:
            key = f"{self.prefix or ''}{name}"
            await backend.put(files[name], key)
            return key
        key = str(self.key or self.prefix)
        key += "/" if key and not key.endswith("/") else ""
        if self.key:
            await replace_folder(backend, key, files, scratch)
        else:
            own = f"/{name.partition('.')[0]}-"
            await add_files(backend, {key + part.replace("/part-", own): path for part, path in files.items()})
        return key
