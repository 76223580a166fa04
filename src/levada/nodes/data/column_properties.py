from collections import Counter
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from levada.data.columns import Relation, Select
from levada.data.table import Builder
from levada.node import Example, Node, Settings, Table


class Properties(Settings):
    """What is said of one column. A property that is left out stays as it was."""

    name: str
    """The column."""
    data_type: Literal["Nominal", "Ordinal", "Interval", "Ratio"] | None = None
    """Its level of measurement: names, ranks, amounts without a true zero, or amounts with one."""
    role: Literal["Ignore", "Identifier", "Target", "Feature"] | None = None
    """What it is to a model."""

    def __post_init__(self) -> None:
        if not self.metadata():
            raise ValueError('needs a "data_type", a "role" or both')

    def metadata(self) -> dict[str, str]:
        return {key: value for key, value in [("Data Type", self.data_type), ("Role", self.role)] if value}


class ColumnProperties(Node, type="column_properties", effect="pure", quick=True):
    """Mark columns with a level of measurement and a role, for analysis further on.

    The marks are Arrow field metadata, under the keys `Data Type` and `Role`. They stay with a column through later
    steps and in Parquet and Arrow files. Only a table can hold them, so a list comes out as a table.
    """

    columns: Annotated[list[Properties], Meta(min_length=1)]
    """The columns to mark. The others are left as they are."""

    ports = {"out": "A table of the same rows."}

    def __post_init__(self) -> None:
        for name, count in Counter(each.name for each in self.columns).items():
            if count > 1:
                raise ValueError(f'names the column "{name}" {count} times; give its properties together')

    @classmethod
    def after_scan(cls) -> Literal["row_wise"]:
        return "row_wise"

    def run(self, rows: Table) -> Table:
        return Table(self._select, rows)

    def _select(self, builder: Builder, relation: Relation) -> Select:
        fields = relation.fields()
        # An empty list makes a table without columns, for which no name is wrong.
        for each in self.columns if fields else ():
            position = relation.position(each.name)
            column, sql = fields[position]
            fields[position] = replace(column, metadata=column.metadata | each.metadata()), sql
        return Select(fields, f"FROM {relation.sql}", row_wise=True)

    examples = [
        Example(
            {"columns": [{"name": "id", "role": "Identifier"}, {"name": "kg", "data_type": "Ratio", "role": "Target"}]},
            given=[{"id": 1, "kg": 2.5}],
            out=[{"id": 1, "kg": 2.5}],
        )
    ]
