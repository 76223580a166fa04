"""gzip and zstd, round any format. Both allow archives to be joined end to end, which is how one is appended to."""

import gzip
from collections import deque
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import IO, Any

from levada.data.formats.options import Compression
from levada.data.work import current_work
from levada.problems import Failure

EXTENSIONS: dict[str, Compression] = {".gz": "gzip", ".zst": "zstd"}
MAX_RATIO = 500
FREE_BYTES = 2**30
"""An archive may unpack to this much whatever its own size."""
_BLOCK_BYTES = 2**20
_GZIP_LEVEL = 4
"""A third of the time of the usual 6, for files about a tenth larger."""


def compression_of(name: str, asked: Compression | None = None) -> Compression:
    return asked or EXTENSIONS.get(PurePath(name).suffix.lower(), "none")


def blocks(path: Path, compression: Compression = "none") -> Iterator[bytes]:
    """What a file holds, unpacked, a block at a time."""
    size = path.stat().st_size
    left = max(FREE_BYTES, size * MAX_RATIO)
    if not size and compression != "none":
        raise Failure(f"{path} is empty, and so is not a {compression} archive")
    try:
        with _unpacking(path, compression) as stream:
            while block := stream.read(_BLOCK_BYTES):
                current_work().checkpoint()
                if (left := left - len(block)) < 0:
                    limit = f"{FREE_BYTES >> 20:,} MB and {MAX_RATIO} times its own size"
                    raise Failure(f"{path} unpacks to more than {limit}; unpack it first", "limit_exceeded")
                yield block
    except OSError as error:
        if error.errno:
            raise
        raise Failure(f"{path} is cut short, damaged or not a {compression} archive: {error}") from None


def check(path: Path, compression: Compression) -> None:
    """Read an archive to its end. DuckDB would take zstd that is cut short, and gzip with a wrong checksum."""
    if compression != "none":
        deque(blocks(path, compression), maxlen=0)


def unpack(archive: Path, target: Path, compression: Compression) -> None:
    with target.open("wb") as file:
        file.writelines(blocks(archive, compression))


def pack(plain: Path, file: IO[bytes], compression: Compression) -> None:
    """Add an archive of `plain` to an open file."""
    if compression == "gzip":
        with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) as archive:
            archive.writelines(blocks(plain))
    elif compression == "zstd" and plain.stat().st_size:
        import pyarrow as pa

        file.writelines(pa.compress(block, "zstd", asbytes=True) for block in blocks(plain))
    elif compression == "zstd":
        file.write(empty_archive(compression))
    else:
        file.writelines(blocks(plain))


def empty_archive(compression: Compression) -> bytes:
    if compression == "zstd":
        import pyarrow as pa

        return pa.compress(b"", "zstd", asbytes=True)
    return gzip.compress(b"", mtime=0) if compression == "gzip" else b""


def _unpacking(path: Path, compression: Compression) -> Any:
    if compression == "none":
        return path.open("rb")
    import pyarrow as pa

    return pa.input_stream(str(path), compression=compression)
