"""The files of a package, read from a zip or a folder, and refused if they could not be unpacked safely."""

import os
import stat
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from levada.data.formats.zipped import MAX_MEMBERS, open_zip
from levada.problems import Failure, Invalid

MANIFEST = "manifest.json"
MAX_BYTES = 256 << 20
"""Unpacked. A database engine compiled to WebAssembly takes about 40 MB."""
_LONGEST_NAME_BYTES = 255
_LONGEST_PATH_BYTES = 1000

Files = dict[str, bytes]
"""By their paths from the manifest's folder, in order."""


def read_zip(source: Path | bytes, shown: str) -> Files:
    files: Files = {}
    try:
        with open_zip(source, shown, MAX_BYTES) as archive:
            for member in archive.infolist():
                parts = _parts_of(member, shown)
                if member.filename.endswith(("/", "\\")) or any(map(_is_litter, parts)):
                    continue
                if (name := "/".join(parts)) in files:
                    raise Invalid(f'{shown} holds "{name}" twice; zip it again')
                with archive.open(member) as packed:
                    files[name] = packed.read(member.file_size)
    except Failure as failure:
        raise Invalid(failure.message) from None
    except ValueError as error:
        raise Invalid(f"{shown} is damaged ({error}); zip it again") from None
    for name in files:
        if taken := next((str(folder) for folder in PurePosixPath(name).parents if str(folder) in files), None):
            raise Invalid(f'{shown} holds "{taken}" both as a file and as a folder; zip it again')
    tops = {name.partition("/")[0] for name in files}
    top = f"{tops.pop()}/" if len(tops) == 1 else ""
    return {name.removeprefix(top): files[name] for name in sorted(files)}


def read_folder(folder: Path, shown: str) -> Files:
    files: Files = {}
    size = 0
    for path, status in walk(folder):
        name = path.relative_to(folder).as_posix()
        if not stat.S_ISREG(status.st_mode):
            raise Invalid(f'{shown} holds "{name}", which is a link or a device; a package has only plain files')
        if not name.isprintable() or "\\" in name:
            raise Invalid(f"{shown} holds {name!r}, a name that a zip cannot keep; rename it")
        size += status.st_size
        if size > MAX_BYTES or len(files) == MAX_MEMBERS:
            raise Invalid(f"{shown} is too large: a package has at most {MAX_MEMBERS:,} files and {MAX_BYTES >> 20} MB")
        files[name] = path.read_bytes()
    return dict(sorted(files.items()))


def walk(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """All in a folder that belongs to its package. Links are not followed."""
    for path in sorted(folder.iterdir()):
        if not _is_litter(path.name):
            status = path.lstat()
            yield from walk(path) if stat.S_ISDIR(status.st_mode) else [(path, status)]


def zipped(files: Files) -> bytes:
    """It has no times, owners or modes, so the same files give the same zip."""
    buffer = BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)
    return buffer.getvalue()


def _parts_of(member: ZipInfo, shown: str) -> tuple[str, ...]:
    path = PurePosixPath(member.filename.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or member.filename[1:2] == ":":
        raise Invalid(f"{shown} holds {member.filename!r}, a path that leads out of the package")
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        raise Invalid(f"{shown} holds {member.filename!r}, which is a link or a device; a package has only plain files")
    sizes = [len(part.encode()) for part in path.parts]
    if max(sizes, default=0) > _LONGEST_NAME_BYTES or sum(sizes) + len(sizes) > _LONGEST_PATH_BYTES:
        raise Invalid(f"{shown} holds a path that is too long for a file, starting with {member.filename[:40]!r}")
    return path.parts


def _is_litter(name: str) -> bool:
    """What editors, archivers and Python leave behind must not make a new version."""
    return name.startswith(".") or name in ("__MACOSX", "__pycache__")
