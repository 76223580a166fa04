"""The exact binary form of values: MessagePack, with an extension for each kind that it lacks.

Journals hold this form, so an extension's number and layout never change.
"""

from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from io import BytesIO
from typing import IO, Any

import msgpack

from levada.data.values import kind_of
from levada.problems import Failure

_BIG_INTEGER, _DECIMAL, _DATE, _TIME, _DATETIME = range(5)
FIRST_FREE_EXTENSION = 16

Extension = msgpack.ExtType


def extend(value: Any) -> Any:
    """What MessagePack is to write for a value that is not one of its own types."""
    match value:
        case datetime():
            return Extension(_DATETIME, f"{value.isoformat()} {getattr(value.tzinfo, 'key', '')}".encode())
        case date():
            return Extension(_DATE, value.isoformat().encode())
        case time():
            return Extension(_TIME, value.isoformat().encode())
        case Decimal():
            return Extension(_DECIMAL, str(value).encode())
        case int():
            return Extension(_BIG_INTEGER, value.to_bytes(value.bit_length() // 8 + 1, signed=True))
        case float():
            return float(value)
        case str():
            return str.__str__(value)
        case dict():
            return dict(value)
        case list() | tuple():
            return list(value)
    raise Failure(
        f"{kind_of(value)} cannot be kept; give JSON, integers, decimals, dates, times, bytes or a table instead"
    )


def restore(code: int, data: bytes) -> Any:
    if code == _BIG_INTEGER:
        return int.from_bytes(data, signed=True)
    text = data.decode()
    if code == _DECIMAL:
        return Decimal(text)
    if code == _DATE:
        return date.fromisoformat(text)
    if code == _TIME:
        return time.fromisoformat(text)
    written, _, zone = text.partition(" ")
    moment = datetime.fromisoformat(written)
    if not zone:
        return moment
    from zoneinfo import ZoneInfo

    return moment.astimezone(ZoneInfo(zone))


def encoder(extend: Callable[[Any], Any] = extend) -> Callable[[Any], bytes]:
    """A function that encodes values, for one thread at a time."""
    packer = msgpack.Packer(default=extend, strict_types=True, unicode_errors="surrogatepass", buf_size=512)
    return packer.pack  # type: ignore[no-any-return]


def encode(value: Any) -> bytes:
    return encoder()(value)


def decode(data: bytes) -> Any:
    return next(decode_all(BytesIO(data)))


def decode_all(file: IO[bytes], restore: Callable[[int, bytes], Any] = restore) -> Iterator[Any]:
    """The values that were written one after another."""
    return msgpack.Unpacker(  # type: ignore[no-any-return]
        file,
        ext_hook=restore,
        strict_map_key=False,
        unicode_errors="surrogatepass",
        max_buffer_size=0,
        read_size=65536,
    )
