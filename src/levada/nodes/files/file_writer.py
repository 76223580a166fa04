import os
from pathlib import Path

from levada.data.disk import disk_failure, replacing
from levada.data.formats.options import Sheets, WriteOptions
from levada.data.formats.registry import format_of
from levada.node import Context, Data, Example, Failure, FilePath, Inputs, Node, Record, as_rows


class FileWriter(Node, WriteOptions, type="file_writer", effect="write"):
    """Write the input to a file, which appears whole or not at all. JSON takes any value; other formats take rows."""

    path: FilePath
    """The file, which is replaced if it exists. Missing folders are made."""

    ports = {"out": "`{rows, path, bytes}`: how many rows were written, where, and the size of the file."}

    def run(self, inputs: Inputs, context: Context) -> Record:
        path = self.path.path
        found = format_of(path.name, self.file_format)
        data: Data
        if list(inputs) == ["in"]:
            data = as_rows(inputs["in"]) if found.needs_rows else inputs["in"]
        else:
            data = Sheets({name: as_rows(rows) for name, rows in inputs.items()})
        try:
            _check_replaceable(path)
            context.release_file(path)
            with replacing(path) as draft:
                rows = found.write(data, draft, self)
                size = draft.stat().st_size
        except OSError as error:
            raise disk_failure(error, "write", path) from None
        return {"rows": rows, "path": str(path), "bytes": size}

    examples = [
        Example(
            {"path": "out/people.csv"},
            given=[{"name": "Lima, Rui", "phone": "+351 210 000 000"}, {"name": "=1+1"}],
            writes={"out/people.csv": 'name,phone\n"Lima, Rui",+351 210 000 000\n\'=1+1,\n'},
        ),
        Example({"path": "limits.json"}, given={"most": 5}, writes={"limits.json": '{"most":5}\n'}),
    ]


def _check_replaceable(path: Path) -> None:
    """A rename asks only the folder's leave, and would put a file in the place of anything."""
    if not path.exists():
        return
    if not path.is_file():
        raise Failure(f"cannot write {path}: it is {'a folder' if path.is_dir() else 'not a file'}", "invalid_config")
    if not os.access(path, os.W_OK):
        raise Failure(f"cannot write {path}: it is read-only", "permission_denied")
