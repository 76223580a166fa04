"""Open a zipped document, such as XLSX or DOCX, unless it would unpack to more than any real one does."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from levada.problems import Failure

MAX_MEMBERS = 10_000
MAX_UNPACKED_BYTES = 4 << 30
MAX_RATIO = 200
"""Real sheets and documents shrink 5 to 40 times."""
_HARMLESS_BYTES = 32 << 20
"""Up to this size any ratio will do."""
_ENCRYPTED = 0x1


@contextmanager
def open_zip(source: Path | bytes, name: str, max_bytes: int = MAX_UNPACKED_BYTES) -> Iterator[ZipFile]:
    """The archive, which messages call `name`. Damage that is met within the block is a `Failure` too.

    The sizes checked are the declared ones: `zipfile` reads no member past its own.
    """
    try:
        with ZipFile(BytesIO(source) if isinstance(source, bytes) else source) as archive:
            _check(archive.infolist(), name, max_bytes)
            yield archive
    except (BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise Failure(f'"{name}" is damaged or cut short ({error}); get or save it again') from None


def _check(members: list[ZipInfo], name: str, max_bytes: int) -> None:
    unpacked = sum(member.file_size for member in members)
    if len(members) > MAX_MEMBERS:
        raise Failure(f'"{name}" has {len(members):,} parts, and the limit is {MAX_MEMBERS:,}', "limit_exceeded")
    if unpacked > max_bytes:
        sizes = f"{unpacked >> 20:,} MB, and the limit is {max_bytes >> 20:,} MB"
        raise Failure(f'"{name}" unpacks to {sizes}; split it', "limit_exceeded")
    if unpacked > max(_HARMLESS_BYTES, MAX_RATIO * sum(member.compress_size for member in members)):
        raise Failure(
            f'"{name}" unpacks to over {MAX_RATIO} times its size, as no real document does', "limit_exceeded"
        )
    if any(each.flag_bits & _ENCRYPTED or each.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for each in members):
        raise Failure(f'"{name}" is encrypted, or packed in a way that documents are not; save it again')
