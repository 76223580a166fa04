import json
import math
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

import levada
from levada.data.table import Table

VALUES = {
    "integer": [-3, 0, 1, 2, 7, 2**53 + 1],
    "float": [-0.3, 0.0, 0.1, 0.2, 1.0, 2.0, 1 / 3, 2.0**53, 1e-7, 1e22, math.inf, math.nan],
    "decimal": [Decimal("-0.30"), Decimal("0.10"), Decimal("1.00"), Decimal("2.00"), Decimal("7.25")],
    "text": ["", "1", "B", "a", "a\0", "é", "\uff5e", "😀", "it's"],
    "boolean": [True, False],
    "date": [date(1999, 12, 31), date(2026, 1, 2)],
    "time": [datetime(2026, 1, 2, 3, tzinfo=UTC), datetime(2026, 1, 2, 4, 5, 6, 7, tzinfo=UTC)],
    "list": [[], [1], [1, 2]],
    "mixed": [1, 2, "1", "x", True],
    "null": [None],
}


class Draws(random.Random):
    """Small rows that are full of ties, nulls and awkward values."""

    def kind(self):
        return self.choice([*VALUES, "integer", "integer", "float", "text"])

    def rows(self, **kinds):
        """Each field has one of the given kinds of value. After the first record, a null may be left out."""
        rows = []
        for number in range(self.choice([0, 1, 4, 12, 12])):
            row = {name: self.choice([*VALUES[kind], None]) for name, kind in kinds.items()}
            rows.append({name: v for name, v in row.items() if v is not None or not number or self.random() < 0.5})
        return rows


def _comparable(value):
    """Numbers by their value on paper, and objects without their nulls: a table has no absent keys."""
    if isinstance(value, dict):
        return {key: _comparable(part) for key, part in value.items() if part is not None}
    if isinstance(value, list | Table):
        return [_comparable(part) for part in value]
    if type(value) in (int, float, Decimal):
        return ["number", str(Decimal(str(value)).normalize() + 0)]
    return value


def _outcome(result, ordered):
    if not result.success:
        return result.error_type, result.error
    ports = _comparable(dict(result.outputs))
    return ports if ordered else sorted(json.dumps(row, sort_keys=True, default=str) for row in ports["out"])


@pytest.fixture(params=range(4))
def draws(request):
    return Draws(request.param)


@pytest.fixture
def assert_kinds_agree():
    """Run a node on lists and on tables of the same records: the outputs, or the failures, must be the same."""

    def check(node, config, rows=None, *, ordered=True, **inputs):
        def run(convert):
            named = {name: convert(given) for name, given in inputs.items()}
            return _outcome(levada.run_node(node, config, None if inputs else convert(rows), inputs=named), ordered)

        assert run(Table.from_records) == run(list), (config, rows, inputs)

    return check


@pytest.fixture(params=[list, Table.from_records], ids=["list", "table"])
def kind(request):
    """Turns records into the kind of rows under test."""
    return request.param


@pytest.fixture
def out_of():
    def run(node, config, rows=None, **inputs):
        result = levada.run_node(node, config, rows, inputs=inputs)
        assert result.success, result.error
        return result.outputs["out"]

    return run


@pytest.fixture
def error_of():
    def run(node, config, rows=None, **inputs):
        result = levada.run_node(node, config, rows, inputs=inputs)
        assert not result.success
        return result.error

    return run


@pytest.fixture
def tagged():
    """A table with what a trip through Python would lose: metadata, a zone, a decimal's width."""
    import pyarrow as pa

    fields = [
        pa.field("n", pa.int64(), metadata={"role": "Target"}),
        pa.field("at", pa.timestamp("us", "Europe/Lisbon")),
        pa.field("price", pa.decimal128(7, 3)),
    ]
    columns = [[2, 1], [datetime(2026, 7, 1, tzinfo=UTC), None], [Decimal("1.5"), None]]
    return Table.from_arrow(pa.table(columns, schema=pa.schema(fields)))
