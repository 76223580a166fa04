from collections.abc import Iterator
from functools import lru_cache
from itertools import compress, islice
from typing import Any

from levada.data.columns import Relation, Select
from levada.data.table import Builder
from levada.data.values import to_json_bytes
from levada.node import Context, Example, Failure, Node, Outputs, Record, Rows, Table
from levada.nodes.data._row_schema import RowSchema

_BATCH_ROWS = 1000
_SHOWN = 5

_compiled = lru_cache(maxsize=256)(RowSchema)


class SchemaValidator(Node, type="schema_validator", effect="pure", quick=True):
    """Check every row against a JSON Schema, before any row goes on.

    Dates, times and bytes are checked as their JSON text, and numbers with all their digits. As in a table, a null
    and an absent key are the same: it breaks `required`, unless the property's schema names null, and nothing else.
    """

    schema: dict[str, Any]
    """The schema of one row. `format` is checked, `$ref` stays within the schema, and patterns have no look-around."""
    strict: bool = True
    """Fail the step if any row is invalid."""

    ports = {"out": "The valid rows, unchanged.", "invalid": "`{record, errors}` for each of the others."}

    def __post_init__(self) -> None:
        try:
            _compiled(to_json_bytes(self.schema))
        except ValueError as error:
            raise ValueError(f'has a "schema" that is no JSON Schema: {error}') from None

    def run(self, rows: Rows, context: Context) -> Outputs:
        if isinstance(rows, Table):
            rows.spool()
        schema = _compiled(to_json_bytes(self.schema))
        verdicts = bytearray()
        rejected = _rejected(context, schema, rows, verdicts)
        if self.strict:
            _refuse(schema, rejected, len(rows))
            return Outputs(out=rows, invalid=[])
        is_wanted = context.wants("invalid")
        invalid = (_explained(schema, row) for _, row in rejected if is_wanted)
        gathered = list(invalid) if isinstance(rows, list) else Table.from_records(invalid)
        if count := verdicts.count(0):
            context.log(f"{count:,} of {len(rows):,} rows do not fit the schema")
        return Outputs(out=_valid(rows, verdicts) if count else rows, invalid=gathered)

    examples = [
        Example(
            {"schema": {"required": ["sku"], "properties": {"count": {"type": "integer"}}}, "strict": False},
            given=[{"sku": "a", "count": 2}, {"sku": "b", "count": "few"}],
            out=[{"sku": "a", "count": 2}],
            ports={
                "invalid": [
                    {"record": {"sku": "b", "count": "few"}, "errors": ['"count": "few" is not of type "integer"']}
                ]
            },
        ),
        Example({"schema": {"required": ["sku"]}}, given=[{"sku": None}], fails="invalid_data"),
    ]


def _rejected(context: Context, schema: RowSchema, rows: Rows, verdicts: bytearray) -> Iterator[tuple[int, Record]]:
    """Each invalid row and its number. On the way, `verdicts` gets a byte for every row: 1 if it is valid."""
    rest = iter(rows)
    while batch := list(islice(rest, _BATCH_ROWS)):
        context.checkpoint()
        fits = schema.fits(batch)
        if not all(fits):
            yield from compress(enumerate(batch, len(verdicts) + 1), (not each for each in fits))
        verdicts.extend(fits)


def _explained(schema: RowSchema, row: Record) -> Record:
    return {"record": row, "errors": schema.errors(row)}


def _refuse(schema: RowSchema, rejected: Iterator[tuple[int, Record]], total: int) -> None:
    first: list[Record] = [{"row": number, **_explained(schema, row)} for number, row in islice(rejected, _SHOWN)]
    if first:
        count = len(first) + sum(1 for _ in rejected)
        raise Failure(
            f"{count:,} of {total:,} rows do not fit the schema; in row {first[0]['row']}, {first[0]['errors'][0]}; "
            'mend them, or set "strict: false" to send them to the port "invalid"',
            output=first,
        )


def _valid(rows: Rows, verdicts: bytearray) -> Rows:
    if isinstance(rows, list):
        return list(compress(rows, verdicts))
    import pyarrow as pa

    flags = pa.table({"valid": pa.Array.from_buffers(pa.uint8(), len(verdicts), [None, pa.py_buffer(verdicts)])})

    def build(_: Builder, given: Relation, judged: Relation) -> Select:
        return Select(given.fields(), f"FROM {given.sql} POSITIONAL JOIN {judged.sql} WHERE {judged.alias}.c0 = 1")

    return Table(build, rows, Table.from_arrow(flags))
