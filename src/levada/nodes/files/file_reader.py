import glob
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from levada.data.disk import disk_failure
from levada.data.formats.options import ReadOptions
from levada.data.formats.registry import format_of
from levada.data.values import as_text, parse_boolean
from levada.node import Data, Example, Failure, FilePath, Node
from levada.problems import suggest


class FileReader(Node, ReadOptions, type="file_reader", effect="read"):
    """Read a file, or all that match a glob. Tabular formats give one table; JSON gives the document as a value."""

    path: FilePath
    """A file, or a glob such as `inbox/**/*.csv`, whose files are joined by column name, in name order."""

    @classmethod
    def gives_table(cls, config: Mapping[str, Any]) -> bool:
        try:
            found = format_of(str(config.get("path")), config.get("file_format"))
        except (Failure, KeyError, TypeError):
            return False
        return not found.is_document or bool(config.get("record_element") or parse_boolean(as_text(config.get("as_table"))))

    def run(self) -> Data:
        try:
            paths = _find(self.path)
            for path in paths:
                path.open("rb").close()
            found = format_of(paths[0].name, self.file_format)
            for path in paths:
                if format_of(path.name, self.file_format) is not found:
                    message = f'"{self.path}" matches files of two formats, "{paths[0].name}" and "{path.name}"'
                    raise Failure(f'{message}; narrow it, or set "file_format"', "invalid_config")
            return found.read(paths, self)
        except OSError as error:
            raise disk_failure(error, "read", error.filename or self.path.path) from None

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
    ]


def _find(wanted: FilePath) -> list[Path]:
    """A file of that very name wins over what the name would match as a glob."""
    if wanted.path.is_file():
        return [wanted.path]
    if wanted.path.is_dir():
        example = os.path.join(str(wanted), "*.csv")
        raise Failure(f'"{wanted}" is a folder; name a file, or a glob such as "{example}"', "invalid_config")
    if wanted.path.exists():
        raise Failure(f'"{wanted}" is a pipe or a device, not a file', "invalid_config")
    if matches := sorted(set(filter(os.path.isfile, glob.iglob(wanted.pattern, recursive=True)))):
        return list(map(Path, matches))
    missing = next(path for path in (wanted.path, *wanted.path.parents) if path.parent.is_dir())
    present = sorted(name for name in os.listdir(missing.parent) if not name.startswith("."))
    hint = suggest(missing.name, present, "files there")
    raise Failure(f'no file matches "{wanted}": {missing.parent} has no "{missing.name}"; {hint}', "not_found")
