from collections.abc import Mapping
from contextlib import closing
from itertools import islice
from typing import Any

from levada.kafka.settings import Subscription, require_client
from levada.node import Context, Duration, Example, Node, Outputs, PositiveInt


class KafkaConsumer(Subscription, Node, type="kafka_consumer", effect="read"):
    """Read the messages of a topic that no successful run has read. The group's offsets move once the run succeeds."""

    max_messages: PositiveInt | None = None
    """Leave the rest for the next run. By default there is no limit."""
    idle_timeout: Duration = 0
    """Having read what the topic holds, go on until no message has come for this long."""

    ports = {
        "out": "A record for each message: `key`, `value`, `headers`, `topic`, `partition`, `offset`, `timestamp`",
        "invalid": "Messages that cannot be decoded, as bytes, with `error`. Unless this is wired, one fails the step",
    }

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require_client()

    @classmethod
    def keeps_state(cls, config: Mapping[str, Any]) -> bool:
        return True

    def run(self, context: Context) -> Outputs:
        from levada.kafka.group import GroupReader
        from levada.kafka.messages import Undecodable, record_of

        kept, records, invalid = context.kept or {}, context.collector(), context.collector()
        with closing(GroupReader(self)) as reader:
            name = reader.identify()
            reader.take_up(kept.get(name, {}))
            for message in islice(reader.backlog(self.idle_timeout), self.max_messages):
                try:
                    records.append(record_of(message, self), len(message))
                except Undecodable as error:
                    if not context.wants("invalid"):
                        raise error.as_failure('wire the port "invalid" to take such messages') from None
                    invalid.append(error.record, len(message))
        outputs = Outputs(out=records.finish(), invalid=invalid.finish())
        context.keep(kept | {name: reader.progress})
        return outputs

    def acknowledge(self, kept: Any) -> None:
        from levada.kafka.group import GroupReader

        with closing(GroupReader(self)) as reader:
            reader.commit(kept.get(reader.identify(), {}))

    examples = [
        Example(
            {"brokers": "broker.example.com:9092", "topic": "orders", "group_id": "billing", "max_messages": 100},
            out=[
                {
                    "key": "7",
                    "value": {"id": 7, "amount": 120},
                    "headers": {},
                    "topic": "orders",
                    "partition": 0,
                    "offset": 41,
                    "timestamp": "2027-03-01T09:00:00Z",
                }
            ],
        )
    ]
