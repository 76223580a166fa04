"""`Attachment`: a file, bytes or rows that go with a mail."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import UNSET

from levada.data.disk import disk_failure
from levada.data.formats.files import File, scratch_file, write_file
from levada.data.formats.options import Sheets, WriteOptions
from levada.data.formats.registry import format_of
from levada.data.lazy import Lazy
from levada.node import Data, Failure, FilePath, Settings, as_rows
from levada.nodes.connectors._email.mail import Attached

MOST_BYTES = 100_000_000
"""Of one mail's attachments, which are held in memory. Few servers take half as much."""
LONGEST_FILENAME = 255

_FILENAME = re.compile(r"[^\x00-\x1f\x7f/\\]+")
_CONTENT_TYPE = re.compile(
    r"(?!multipart/|message/)[\w.+-]{1,127}/[\w.+-]{1,127}(; ?charset=[\w-]{1,40})?", re.A | re.I
)
_UNKNOWN_TO_PYTHON = {
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".gz": "application/gzip",
    ".zip": "application/zip",
}


class Attachment(Settings, WriteOptions):
    path: FilePath | None = None
    """A file to attach as it is."""
    content: Data = UNSET
    """Bytes or text to attach as they are, or rows to write in the format of `filename`. By default the input.
    For a workbook, an object that holds only lists of rows gives a sheet for each."""
    filename: str | None = None
    """What the recipient sees. By default the name in `path`."""
    content_type: str | None = None
    """By default, what the extension says."""

    def __post_init__(self) -> None:
        WriteOptions.__post_init__(self)
        if self.path and self.content is not UNSET:
            raise ValueError('takes only one of "path", "content"')
        if not (self.path or self.filename):
            raise ValueError('needs a "path" or a "filename"')
        if self.filename and not (
            _FILENAME.fullmatch(self.filename) and len(self.filename.encode()) <= LONGEST_FILENAME
        ):
            raise ValueError(f'needs a "filename" of at most {LONGEST_FILENAME} bytes, with no slash or line break')
        if self.content_type and not _CONTENT_TYPE.fullmatch(self.content_type):
            raise ValueError('needs a "content_type" such as application/pdf')

    def load(self, given: Data, room: int) -> Attached:
        if self.path:
            name = self.filename or self.path.path.name
            return Attached(name, self._type(name), _read(self.path.path, name, room))
        name, content = str(self.filename), given if self.content is UNSET else self.content
        if content is None:
            raise Failure(f'the attachment "{name}" has nothing in it; give it "content", or the step an input')
        if isinstance(content, bytes):
            return Attached(name, self._type(name), content)
        content = content.encode() if isinstance(content, str) else self._written(content, name, room)
        return Attached(name, self._type(name, "; charset=utf-8"), content)

    def _written(self, data: Data, name: str, room: int) -> bytes:
        found = format_of(name, self.file_format)
        if found.has_sheets and isinstance(data, dict) and data and all(map(_is_sheet, data.values())):
            data = Sheets({sheet: as_rows(rows, f'the sheet "{sheet}"') for sheet, rows in data.items()})
        elif found.needs_rows:
            data = as_rows(data, f'the attachment "{name}"')
        with scratch_file() as path:
            write_file(data, File(name, path), self)
            return _read(path, name, room)

    def _type(self, name: str, charset: str = "") -> str:
        """From Python's own table and not the system's, so that a flow sends the same from any machine."""
        import mimetypes

        known = mimetypes.MimeTypes().types_map[True] | _UNKNOWN_TO_PYTHON
        found = known.get(Path(name).suffix.lower(), "")
        # A message may not be sent in base64, which is what keeps every byte.
        found = found if _CONTENT_TYPE.fullmatch(found) else "application/octet-stream"
        return self.content_type or found + charset * found.startswith("text/")


def load_all(attachments: Sequence[FilePath | Attachment], given: Data) -> list[Attached]:
    loaded, room = [], MOST_BYTES
    for each in attachments:
        attached = (each if isinstance(each, Attachment) else Attachment(path=each)).load(given, room)
        room -= _fitting(len(attached.content), attached.filename, room)
        loaded.append(attached)
    return loaded


def _is_sheet(value: Data) -> bool:
    return isinstance(value, Lazy) or (isinstance(value, list) and all(isinstance(row, dict) for row in value))


def _read(path: Path, name: str, room: int) -> bytes:
    if not path.is_file():
        raise Failure(f"cannot attach {path}: there is no such file", "not_found")
    try:
        _fitting(path.stat().st_size, name, room)
        return path.read_bytes()
    except OSError as error:
        raise disk_failure(error, "attach", path) from None


def _fitting(size: int, name: str, room: int) -> int:
    if size > room:
        message = f'with "{name}" the attachments come to more than {MOST_BYTES:,} bytes'
        raise Failure(f"{message}; compress them, or send a link", "limit_exceeded")
    return size
