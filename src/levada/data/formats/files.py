"""Reading and writing by a file's name, wherever it came from or is going: the name picks format and compression."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from levada.data.formats.compression import check, compression_of, pack, unpack
from levada.data.formats.content import encoded
from levada.data.formats.content_rows import content_rows
from levada.data.formats.options import ReadOptions, WriteOptions
from levada.data.formats.registry import Format, format_of
from levada.data.table import Table
from levada.data.values import kind_of
from levada.data.work import current_work
from levada.problems import Failure


class File(NamedTuple):
    name: str
    """What the user knows it as: a path, a key or a URL's path."""
    path: Path
    """Where its bytes are. If that is not its name it is a copy, which need not outlast the reading."""

    @property
    def is_copy(self) -> bool:
        return self.name != str(self.path)


def read_files(files: Sequence[File], options: ReadOptions, is_glob: bool = False) -> Any:
    """One value, or rows. Text and bytes give a row a file if they were asked for by a glob."""
    found = common_format(files, options)
    with ExitStack() as copies:
        files = [_unpacked(file, found, options, copies) for file in files]
        try:
            data = _read(files, found, options, is_glob)
            if isinstance(data, Table) and any(file.is_copy for file in files):
                data.spool()
        except Failure as failure:
            raise _renamed(failure, files) from None
    return data


def parse(content: Any, options: ReadOptions, name: str = "the input") -> Any:
    """What a file of that text or those bytes would give."""
    if isinstance(content, str):
        content, options = encoded(content), msgspec.structs.replace(options, encoding="utf-8")
    if not isinstance(content, bytes):
        raise Failure(f"{name} must be text or bytes to be parsed, not {kind_of(content)}")
    with scratch_file() as path:
        path.write_bytes(content)
        return read_files([File(name, path)], options)


def write_file(data: Any, file: File, options: WriteOptions) -> int:
    """Write to `file.path` what belongs under `file.name`, and count the rows."""
    found, compression = format_of(file.name, options.file_format), compression_of(file.name, options.compression)
    if compression == "none":
        return found.write(data, file.path, options)
    with scratch_file(file.path.with_name(f"{file.path.name}.plain")) as plain, file.path.open("wb") as archive:
        rows = found.write(data, plain, options)
        pack(plain, archive, compression)
    return rows


@contextmanager
def scratch_file(path: Path | None = None) -> Iterator[Path]:
    """A name, by default among the run's files, whose file is removed after the block."""
    path = path or current_work().new_file("")
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def common_format(files: Sequence[File], options: ReadOptions) -> Format:
    found = format_of(files[0].name, options.file_format)
    for file in files:
        if format_of(file.name, options.file_format) is not found:
            message = f'the path matches files of two formats, "{files[0].name}" and "{file.name}"'
            raise Failure(f'{message}; narrow it, or set "file_format"', "invalid_config")
    return found


def _unpacked(file: File, found: Format, options: ReadOptions, copies: ExitStack) -> File:
    compression = compression_of(file.name, options.compression)
    try:
        if compression == (compression_of(file.path.name) if found.unpacks else "none"):
            check(file.path, compression)
            return file
        path = copies.enter_context(scratch_file())
        unpack(file.path, path, compression)
    except Failure as failure:
        raise _renamed(failure, [file]) from None
    return File(file.name, path)


def _read(files: Sequence[File], found: Format, options: ReadOptions, is_glob: bool) -> Any:
    if options.file_column and found.is_content:
        raise Failure('"file_column" cannot apply to text or bytes, whose rows have "path"', "invalid_config")
    if found.is_content and is_glob:
        return content_rows((file.name, found.read([file.path], options)) for file in files)
    paths = [file.path for file in files]
    if not options.file_column:
        return found.read(paths, options)
    data, counts = found.read_counting(paths, options)
    if not isinstance(data, Table):
        raise Failure('"file_column" needs rows, but the file is read as one value', "invalid_config")
    from levada.data.formats.origins import with_origins

    return with_origins(data, options.file_column, [(file.name, counts[file.path]) for file in files])


def _renamed(failure: Failure, files: Sequence[File]) -> Failure:
    message = failure.message
    for file in files:
        message = message.replace(str(file.path), file.name)
    return Failure(message, failure.code, step=failure.step)
