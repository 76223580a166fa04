from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import compress
from typing import TYPE_CHECKING, Any

from levada.data.lazy import Lazy
from levada.data.values import as_text, describe, to_json_bytes
from levada.kafka.settings import Format, Topic, require_client
from levada.node import Context, Data, Example, Failure, Node, Record, RowExpression, as_rows

if TYPE_CHECKING:
    from levada.kafka.writer import Writer


class KafkaProducer(Topic, Node, type="kafka_producer"):
    """Send a message for each row, and wait until the brokers have it. A repeat sends only what is missing."""

    key_expression: RowExpression | None = None
    """The key, such as `record.id`: bytes as they are, anything else as text. A key keeps to one partition."""
    value_expression: RowExpression | None = None
    """The value; by default the whole row. Null sends a tombstone."""
    headers_expression: RowExpression | None = None
    """An object, whose values are sent as keys are. A list repeats its header."""
    value_format: Format = "json"
    """How values are written."""

    ports = {"out": "`{rows, topic}`"}

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require_client()

    def run(self, context: Context, rows: Data) -> Record:
        from levada.kafka.client import config_of
        from levada.kafka.writer import Writers

        # Every row is checked before one is sent.
        if messages := self._messages(context, rows):
            pool = "kafka", self.topic, *config_of(self).items()
            with context.block_on(context.resource(pool, Writers(self).kept_open)).lend() as writer:
                writer.send(self._unsent(context, writer, messages), context.key)
        return {"rows": len(messages), "topic": self.topic}

    def _unsent(self, context: Context, writer: "Writer", messages: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """With the numbers of their rows. The first attempt notes where the topic ends, and later ones read on."""
        note = f"ends of {self.topic}"
        if (ends := context.notes.get(note)) is None:
            context.note(note, writer.ends())
            context.block_on(context.commit())
            return enumerate(messages, 1)
        try:
            is_missing = _missing(messages, writer.landed(ends, context.key))
        except Failure as failure:
            if failure.retryable:
                raise
            # Only a person's --repeat leads to another attempt, which is to send all.
            context.note(note, None)
            message = f"an earlier attempt may have sent rows, and which cannot be told ({failure.message})"
            raise Failure(f"{message}; resume the run with --repeat or --assume-done", "outcome_unknown") from None
        return compress(enumerate(messages, 1), is_missing)

    def _messages(self, context: Context, rows: Any) -> Sequence[Any]:
        def bound(expression: RowExpression | None, default: Callable[[Any], Any]) -> Callable[[Any], Any]:
            return expression.bind(context, "record") if expression else default

        key, headers = (bound(each, lambda row: None) for each in (self.key_expression, self.headers_expression))
        value = bound(self.value_expression, lambda row: row)
        messages = context.collector()
        for number, row in enumerate(rows if isinstance(rows, Lazy) else as_rows(rows), 1):
            try:
                body = self._value(value(row))
                messages.append([_raw(key(row)), body, _headers(headers(row))], len(body or b""))
            except Failure as failure:
                raise Failure(f"row {number}: {failure.message}", failure.code, step=failure.step) from None
        return messages.finish()

    def _value(self, value: Any) -> bytes | None:
        if value is not None and self.value_format == "json":
            return to_json_bytes(value)
        if self.value_format == "bytes" and not isinstance(value, bytes | None):
            raise Failure(f'the value is {describe(value)}, but "value_format" is bytes')
        return _raw(value)

    examples = [
        Example(
            {"brokers": "broker.example.com:9092", "topic": "invoices", "key_expression": "record.id"},
            given=[{"id": 7, "amount": 120}],
            out={"rows": 1, "topic": "invoices"},
        )
    ]


def _raw(value: Any) -> bytes | None:
    return value if isinstance(value, bytes | None) else as_text(value).encode()


def _headers(headers: Any) -> list[list[Any]]:
    if not isinstance(headers, dict | None):
        raise Failure(f'"headers_expression" must give an object, not {describe(headers)}')
    lists = {name: value if isinstance(value, list) else [value] for name, value in (headers or {}).items()}
    return [[name, _raw(value)] for name, values in lists.items() for value in values]


def _missing(messages: Iterable[Any], landed: Iterable[Any]) -> bytearray:
    """A flag for each message. They are matched by content, as rows that are computed again may change their order."""
    unmatched, flags = Counter(map(_fingerprint, landed)), bytearray()
    for fingerprint in map(_fingerprint, messages):
        if has_landed := unmatched[fingerprint] > 0:
            unmatched[fingerprint] -= 1
        flags.append(not has_landed)
    if unmatched.total():
        raise Failure("it sent messages that the step no longer gives")
    return flags


def _fingerprint(message: Any) -> bytes:
    return blake2b(to_json_bytes(message), digest_size=16).digest()
