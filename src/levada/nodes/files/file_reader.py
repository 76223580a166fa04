import glob
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from levada.data.disk import PastStamp, disk_failure
from levada.data.formats.files import File, parse, read_files
from levada.data.formats.options import ReadOptions
from levada.data.formats.registry import written_format
from levada.node import Context, Data, Effect, Example, FilePath, Outputs, Record, Table
from levada.nodes._file_source import FileSource
from levada.nodes.files._matches import check_local, find, may_fill_later, not_found

Found = dict[str, os.stat_result]
_NOTE = "files"


class FileReader(FileSource, type="file_reader", effect="read"):
    """Read a file or all that match a glob, or parse the input. Tabular formats give one table, and others a value."""

    path: FilePath | None = None
    """A file, or a glob such as `inbox/**/*.csv`, whose files are joined by column name, in name order.
    Without it the input, text or bytes, is parsed as `file_format`."""

    ports = {
        "out": "A table or a value. A glob of text or bytes gives rows `{path, content}`.",
        "metadata": "`{path, name, bytes, modified_at}` for each file that was read.",
    }

    def __post_init__(self) -> None:
        ReadOptions.__post_init__(self)
        if self.path is not None:
            check_local(self.path, "http_fetch, s3_ingest or sftp_ingest")
        if self.path is None and self.file_format is None:
            raise ValueError('needs a "path", or a "file_format" in which to parse its input')
        if self.path is None and (self.incremental or self.max_files or self.file_column):
            raise ValueError('needs a "path" for "incremental", "max_files" or "file_column"')

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        if config.get("path") is None and not inputs:
            raise ValueError('needs a "path", or an input to parse under "from"')
        super().check_step(config, inputs, has_body)

    @classmethod
    def cluster_work(cls, config: Mapping[str, Any]) -> str | None:
        found = written_format(config)
        if not (found and found.scans and glob.has_magic(str(config.get("path")))) or config.get("file_column"):
            return None
        return "its files are read there, if they are many and large"

    def step_effect(self) -> Effect:
        return "pure" if self.path is None else "read"

    def run(self, context: Context, content: Data = None) -> Outputs:
        if self.path is None:
            return Outputs(out=parse(content, self), metadata=[])
        try:
            chosen = self._choose(self.path, context)
            files = [File(name, Path(name)) for name in chosen]
            for file in files:
                file.path.open("rb").close()
            data = read_files(files, self, is_glob=str(self.path.path) not in chosen) if files else []
        except OSError as error:
            raise disk_failure(error, "read", error.filename or self.path.path) from None
        if isinstance(data, Table):
            _stamp(data, chosen)
            if str(self.path.path) not in chosen:
                context.note(_NOTE, [self.path.pattern, list(chosen)])
        if self.incremental:
            if isinstance(data, Table):
                # What is kept says that these versions were read, so a resume must not read later ones.
                data.spool()
            seen = {name: version for name, version in (context.kept or {}).items() if os.path.exists(name)}
            context.keep(seen | {name: _version(status) for name, status in chosen.items()})
        return Outputs(out=data, metadata=_metadata(chosen) if context.wants("metadata") else [])

    def _choose(self, path: FilePath, context: Context) -> Found:
        found = find(path)
        if not found and not (self.incremental and may_fill_later(path)):
            raise not_found(path)
        # A resume makes the table again, and must leave out the files that have come since.
        pattern, names = context.notes.get(_NOTE, (None, ()))
        if pattern == path.pattern and all(name in found for name in names):
            return {name: found[name] for name in names}
        due = self.due({name: _version(status) for name, status in found.items()}, context)
        return {name: found[name] for name in due}

    examples = [
        Example(
            {"path": "stock.csv"},
            files={"stock.csv": "sku,count\n007,12\n008,\n"},
            out=[{"sku": "007", "count": 12}, {"sku": "008", "count": None}],
        ),
        Example(
            {"path": "day-*.jsonl"},
            files={"day-1.jsonl": '{"id": 1}\n', "day-2.jsonl": '{"id": 2, "late": true}\n'},
            out=[{"id": 1, "late": None}, {"id": 2, "late": True}],
        ),
        Example({"path": "limits.json"}, files={"limits.json": '{"most": 5}'}, out={"most": 5}),
        Example(
            {"path": "settings.yaml"},
            files={"settings.yaml": "country: NO\nopens: 9:30\n"},
            out={"country": "NO", "opens": "9:30"},
        ),
        Example({"file_format": "csv"}, given="sku;price\nA1;2,5\n", out=[{"sku": "A1", "price": 2.5}]),
    ]


def _stamp(table: Table, found: Found) -> None:
    """Tell a table that holds its rows where they came from, so that a resume cannot give it others."""
    if not (table.spooled or table.files or table.inputs):
        stamps = (PastStamp(os.path.realpath(name), *_version(status)) for name, status in found.items())
        table.recipe = table.recipe._replace(files=tuple(stamps))


def _version(status: os.stat_result) -> list[int]:
    return [status.st_size, status.st_mtime_ns]


def _metadata(found: Found) -> list[Record]:
    return [
        {
            "path": name,
            "name": os.path.basename(name),
            "bytes": status.st_size,
            "modified_at": datetime.fromtimestamp(status.st_mtime, UTC),
        }
        for name, status in found.items()
    ]
