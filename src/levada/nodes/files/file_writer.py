import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from levada.data.disk import disk_failure, replacing
from levada.data.formats.files import File, write_file
from levada.data.formats.options import WriteOptions
from levada.data.formats.registry import Format, format_of, written_format
from levada.node import Context, Data, Example, Failure, FilePath, Inputs, NameList, Node, Record, Rows
from levada.nodes._file_content import check_suited, content_of
from levada.nodes.files._matches import check_local


class FileWriter(Node, WriteOptions, type="file_writer", effect="write"):
    """Write the input to a file, which appears whole or not at all. In XLSX, named inputs are sheets."""

    path: FilePath
    """The file; with `partition_by`, the folder. Missing folders are made."""
    mode: Literal["overwrite", "append"] = "overwrite"
    """`append` adds to a CSV, TSV, JSON Lines or text file, and never twice, by a retry or a resume either."""
    partition_by: NameList | None = None
    """Columns whose values name the folders, as in `country=PT/part-0.csv`. The whole output is replaced."""

    ports = {"out": "`{rows, path, bytes}`: how many rows were written, where, and in how many bytes."}

    def __post_init__(self) -> None:
        WriteOptions.__post_init__(self)
        check_local(self.path, "s3_write, gcs_write or sftp_write")
        if str(self.path).endswith("/") and not self.partition_by:
            raise ValueError(f'needs a "path" that ends in the name of a file, not the folder "{self.path}"')
        if self.partition_by and self.mode == "append":
            raise ValueError('cannot both append and have "partition_by"; put the value in the path instead')

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        if found := written_format(config):
            _check_appends(found, config.get("mode"))
            check_suited(found, inputs > 1, bool(config.get("partition_by")))

    def run(self, inputs: Inputs, context: Context) -> Record:
        path = self.path.path
        found = format_of(path.name, self.file_format)
        _check_appends(found, self.mode)
        data = content_of(inputs, found, bool(self.partition_by))
        try:
            if self.partition_by:
                rows, size = self._partition(data, self.partition_by, path, context)
            else:
                _check_replaceable(path)
                context.release_file(path)
                rows, size = self._append(data, path, context) if self.mode == "append" else self._replace(data, path)
        except OSError as error:
            raise disk_failure(error, "write", path) from None
        return {"rows": rows, "path": str(path), "bytes": size}

    def _replace(self, data: Data, path: Path) -> tuple[int, int]:
        with replacing(path) as draft:
            return write_file(data, File(path.name, draft), self), draft.stat().st_size

    def _append(self, data: Data, path: Path, context: Context) -> tuple[int, int]:
        from levada.data.formats.continuation import write_continuation
        from levada.nodes.files._append import append

        landing = append(path, lambda draft: write_continuation(data, File(str(path), path), draft, self), context)
        return landing.rows, landing.length

    def _partition(self, data: Rows, columns: list[str], path: Path, context: Context) -> tuple[int, int]:
        from levada.data.formats.partitions import partitions
        from levada.nodes.files._folder import replacing_folder

        rows = size = 0
        with replacing_folder(path, context) as folder:
            for name, part in partitions(data, columns, path.name, self):
                context.checkpoint()
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                rows += write_file(part, File(name, folder / name), self)
                size += (folder / name).stat().st_size
        return rows, size

    examples = [
        Example(
            {"path": "out/people.csv"},
            given=[{"name": "Lima, Rui", "phone": "+351 210 000 000"}, {"name": "=1+1"}],
            writes={"out/people.csv": 'name,phone\n"Lima, Rui",+351 210 000 000\n\'=1+1,\n'},
        ),
        Example({"path": "limits.json"}, given={"most": 5}, writes={"limits.json": '{"most":5}\n'}),
        Example(
            {"path": "stock.csv", "mode": "append"},
            given=[{"count": 3, "sku": "B2"}],
            files={"stock.csv": "sku;count\nA1;12\n"},
            writes={"stock.csv": "sku;count\nA1;12\nB2;3\n"},
        ),
        Example(
            {"path": "sales", "file_format": "jsonl", "partition_by": "country"},
            given=[{"country": "PT", "total": 5}],
            writes={"sales/country=PT/part-0.jsonl": '{"country":"PT","total":5}\n'},
        ),
    ]


def _check_appends(found: Format, mode: object) -> None:
    if mode == "append" and not found.appends:
        advice = "use CSV, TSV, JSON Lines or text, or write a new file each time"
        raise Failure(f"cannot append to a {found.extensions[0]} file; {advice}", "invalid_config")


def _check_replaceable(path: Path) -> None:
    """A rename asks only the folder's leave, and would put a file in the place of anything."""
    if not path.exists():
        return
    if not path.is_file():
        raise Failure(f"cannot write {path}: it is {'a folder' if path.is_dir() else 'not a file'}", "invalid_config")
    if not os.access(path, os.W_OK):
        raise Failure(f"cannot write {path}: it is read-only", "permission_denied")
