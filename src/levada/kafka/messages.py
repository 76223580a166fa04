"""A message as a record."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from confluent_kafka import Message

from levada.data.values import Record, from_json
from levada.kafka.settings import Format, Subscription
from levada.problems import Failure

_EPOCH = datetime.fromtimestamp(0, UTC)
_LAST_MILLISECOND = 253_402_300_799_999
_READERS: dict[Format, Callable[[Any], Any]] = {"json": from_json, "text": bytes.decode, "bytes": bytes}


class Undecodable(Exception):
    def __init__(self, message: Message, reason: str) -> None:
        self.record = _record(message, "bytes", "bytes", "bytes") | {"error": reason}

    def as_failure(self, way_out: str) -> Failure:
        place = 'the message at offset {offset} of partition {partition} of "{topic}"'.format_map(self.record)
        return Failure(f"{place} cannot be read: {self.record['error']}; change that format, or {way_out}")


def record_of(message: Message, settings: Subscription) -> Record:
    """Raises `Undecodable`."""
    return _record(message, settings.key_format, settings.value_format, settings.header_format)


def _record(message: Message, key_format: Format, value_format: Format, header_format: Format) -> Record:
    milliseconds = message.timestamp()[1]
    return {
        "key": _read(message, message.key(), key_format, "key"),
        "value": _read(message, message.value(), value_format, "value"),
        "headers": _headers(message, header_format),
        "topic": message.topic(),
        "partition": message.partition(),
        "offset": message.offset(),
        "timestamp": _EPOCH + timedelta(0, 0, 0, milliseconds) if 0 <= milliseconds <= _LAST_MILLISECOND else None,
    }


def _headers(message: Message, format: Format) -> Record:
    pairs: Any = message.headers()
    if not pairs:
        return {}
    values: dict[str, list[Any]] = {}
    for name, data in pairs:
        values.setdefault(name, []).append(_read(message, data, format, "header"))
    return {name: found[0] if len(found) == 1 else found for name, found in values.items()}


def _read(message: Message, data: Any, format: Format, part: str) -> Any:
    try:
        return None if data is None else _READERS[format](data)
    except (Failure, UnicodeDecodeError) as error:
        reason = error.message if isinstance(error, Failure) else "not UTF-8"
        raise Undecodable(message, f'"{part}_format" is {format}, but its {part} is {reason}') from None
