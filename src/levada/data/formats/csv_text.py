"""The text of a CSV file: its lines, and the copies that DuckDB reads when it cannot read the file itself."""

import codecs
import io
import os
import shutil
from collections import deque
from collections.abc import Callable, Generator
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from levada.data.work import current_work
from levada.problems import Failure

MAX_ROW_CHARACTERS = 16_000_000
_BLOCK_CHARACTERS = 1 << 20
_TAIL_BYTES = 8192
_CODECS: dict[str, Literal["gzip", "zstd"]] = {".gz": "gzip", ".zst": "zstd"}


class CsvText(NamedTuple):
    path: Path
    """The file that messages name."""
    stored: Path
    """That file, or a copy whose lines have the same numbers."""
    encoding: str

    @property
    def compression(self) -> Literal["gzip", "zstd", "none"]:
        return _CODECS.get(self.stored.suffix.lower()) or "none"

    @property
    def _is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name.startswith("utf-8")

    def lines(self) -> Generator[str, None, None]:
        for number, line in enumerate(self._pieces(lambda text: text.readline(MAX_ROW_CHARACTERS + 1)), 1):
            if len(line) > MAX_ROW_CHARACTERS:
                raise self.too_long(number)
            yield line

    def last_lines(self) -> list[bytes]:
        """None of a compressed file, as its end takes a whole pass to reach."""
        if self.compression != "none":
            return []
        with self.stored.open("rb") as file:
            file.seek(max(0, self.stored.stat().st_size - _TAIL_BYTES))
            return file.read().splitlines(keepends=True)[1:]

    def in_utf8(self) -> "CsvText":
        if self._is_utf8:
            return self
        copy = current_work().new_file(".csv")
        try:
            with copy.open("w", encoding="utf-8", newline="") as out:
                out.writelines(self._pieces(lambda text: text.read(_BLOCK_CHARACTERS)))
        except Failure:
            # Only reading line by line tells the line of the fault.
            deque(self.lines(), maxlen=0)
            raise
        return CsvText(self.path, copy, "utf-8")

    def without_last(self, size: int) -> "CsvText":
        """Less so many bytes."""
        copy = shutil.copyfile(self.stored, current_work().new_file(".csv"))
        os.truncate(copy, copy.stat().st_size - size)
        return self._replace(stored=copy)

    def too_long(self, line: int) -> Failure:
        message = f"{self.path}, line {line}: the row has more than {MAX_ROW_CHARACTERS:,} characters"
        return Failure(message, "limit_exceeded")

    def wrongly_encoded(self, line: int) -> Failure:
        return Failure(
            f'{self.path}, line {line}: the bytes are not {self.encoding}; set "encoding" to the one that the file '
            "was saved in, such as cp1252 or utf-16"
        )

    def _bytes(self) -> IO[bytes]:
        if self.compression == "none":
            return self.stored.open("rb")
        import pyarrow as pa

        stream: Any = pa.input_stream(str(self.stored), compression=self.compression)
        return io.BufferedReader(stream)

    def _pieces(self, read: Callable[[IO[str]], str]) -> Generator[str, None, None]:
        work = current_work()
        codec = "utf-8-sig" if self._is_utf8 else self.encoding
        breaks = 0
        try:
            with io.TextIOWrapper(self._bytes(), codec, newline="") as text:
                while piece := read(text):
                    work.checkpoint()
                    breaks += piece.count("\n")
                    yield piece
        except UnicodeError as error:
            # Text is decoded a block at a time, so the fault lies some lines past the last that was read.
            if isinstance(error, UnicodeDecodeError):
                breaks += error.object[: error.start].decode(self.encoding, "replace").count("\n")
            raise self.wrongly_encoded(breaks + 1) from None
        except OSError as error:
            raise Failure(f"cannot read {self.path}: {error.strerror or error}") from None
