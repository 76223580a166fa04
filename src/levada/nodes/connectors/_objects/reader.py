"""`ObjectReader`: list, choose, copy to the local disk, and read as local files are read."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path, PurePosixPath
from typing import Any

from levada.data.formats.compression import EXTENSIONS
from levada.data.formats.files import File, common_format, read_files
from levada.data.formats.registry import format_of
from levada.node import Context, Failure, Outputs, Record
from levada.nodes._file_source import FileSource
from levada.nodes.connectors._objects.backend import Backend, Entry
from levada.nodes.connectors._objects.keys import Selection
from levada.nodes.connectors._objects.transfer import copies, for_each
from levada.problems import listing


class ObjectReader(FileSource):
    """A member adds its settings, `connect` and `selection`."""

    ports = {
        "out": "A table or a value. From a set of files, documents give one list, and text or bytes `{path, content}`.",
        "metadata": "`{key, name, url, bytes, modified_at, etag}` for each file that was read.",
    }

    def connect(self, context: Context) -> AbstractAsyncContextManager[Backend]:
        raise NotImplementedError

    def selection(self) -> Selection:
        raise NotImplementedError

    async def run(self, context: Context) -> Outputs:
        wanted = self.selection()
        async with copies(context) as folder:
            async with self.connect(context) as backend:
                entries, is_many = await self._find(backend, wanted, context)
                found = {backend.url(entry.key): entry for entry in entries}
                due = self.due({url: entry.version for url, entry in found.items()}, context)
                chosen = {url: found[url] for url in due}
                files = await self._fetch(backend, list(chosen.values()), folder)
            data = await context.in_thread(lambda: self._read(files, is_many, context)) if files else []
        if self.incremental:
            seen = _still_there(context.kept or {}, found, wanted, backend.url(""))
            context.keep(seen | {url: entry.version for url, entry in chosen.items()})
        return Outputs(out=data, metadata=_metadata(chosen) if context.wants("metadata") else [])

    async def _find(self, backend: Backend, wanted: Selection, context: Context) -> tuple[list[Entry], bool]:
        """In name order, and whether a set was asked for. A file of that very name wins over a glob's matches."""
        if not wanted.is_many:
            if entry := await backend.find(wanted.key.text):
                return [entry], False
            raise Failure(f"there is no file {backend.url(wanted.key.text)}", "not_found")
        entries: list[Entry] = []
        hidden: list[Entry] = []
        async for entry in backend.list(wanted.start, wanted.depth):
            if wanted.holds(entry.key):
                (hidden if wanted.hides(entry.key) else entries).append(entry)
        if not wanted.is_prefix and (exact := [entry for entry in entries if entry.key == wanted.key.text]):
            return exact, False
        if hidden:
            context.log(f"passed over hidden files: {listing([entry.key for entry in hidden], 5)}")
        if not entries and not self.incremental:
            relation = "starts with" if wanted.is_prefix else "matches"
            raise Failure(f"no file {relation} {backend.url(wanted.key.text)}", "not_found")
        return sorted(entries), True

    async def _fetch(self, backend: Backend, entries: list[Entry], folder: Path) -> list[File]:
        files = {entry: File(entry.key, folder / _local_name(at, entry.key)) for at, entry in enumerate(entries)}
        if files:
            # Before the copying, which may be long.
            common_format(list(files.values()), self)
        await for_each(files, lambda entry: backend.fetch(entry, files[entry].path), backend.concurrency)
        return list(files.values())

    def _read(self, files: list[File], is_many: bool, context: Context) -> Any:
        """A set of documents is one list however many there are, in which a list counts as its elements."""
        wants_table = self.as_table or self.record_element or self.file_column
        if not is_many or wants_table or not format_of(files[0].name, self.file_format).is_document:
            return read_files(files, self, is_many)
        values = context.collector()
        for file in files:
            context.checkpoint()
            document = read_files([file], self)
            elements, size = document if isinstance(document, list) else [document], file.path.stat().st_size
            for value in elements:
                values.append(value, size // len(elements))
        return values.finish()


def _local_name(position: int, key: str) -> str:
    """None is the start of another. It tells of compression, which some formats read in place."""
    suffix = PurePosixPath(key).suffix
    return f"{position}.copy{suffix if suffix in EXTENSIONS else ''}"


def _still_there(seen: dict[str, str], found: dict[str, Entry], wanted: Selection, root: str) -> dict[str, str]:
    """Only what this run looked for is known to be gone: a template may ask for the others again."""
    return {url: version for url, version in seen.items() if url in found or not wanted.holds(url.removeprefix(root))}


def _metadata(chosen: dict[str, Entry]) -> list[Record]:
    return [
        {
            "key": entry.key,
            "name": entry.key.rpartition("/")[2],
            "url": url,
            "bytes": entry.size,
            "modified_at": entry.modified_at,
            "etag": entry.etag,
        }
        for url, entry in chosen.items()
    ]
