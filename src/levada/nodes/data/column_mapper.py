from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cache, partial
from operator import methodcaller
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from levada.data.columns import Column, Relation, Select, Term, literal
from levada.data.table import Builder
from levada.expressions import NoSql
from levada.node import Context, Example, Failure, Node, Record, RowExpression, Rows, Settings, Table
from levada.nodes.data._fallback import found_term, noting_fallback, row_by_row, sql_or
from levada.nodes.data._fields import checkpointed, field_names, require_fields
from levada.nodes.data._filling import filler_for_column, filler_for_rows
from levada.nodes.data._slips import Slips
from levada.nodes.data._sql import cast, column_term, common_type, expression_fail


class Mapping(Settings):
    """One column of the result."""

    source: str | None = None
    """The field to take. It is renamed where it stands."""
    expression: RowExpression | None = None
    """A value to compute from `record`, the row as it came in. It replaces a column named `target`, or comes last."""
    target: str | None = None
    """The name of the column. By default that of the source."""
    default: Any = None
    """The value where there would be null. With a default, the source need not exist."""

    one_of = ("source", "expression")

    def __post_init__(self) -> None:
        if self.source is None and self.expression is None:
            raise ValueError('needs a "source" or an "expression" that is not null')
        if self.expression is not None and self.target is None:
            raise ValueError('needs a "target" to name the result of an "expression"')

    @property
    def name(self) -> str:
        return (self.source or "") if self.target is None else self.target

    @property
    def only_renames(self) -> bool:
        return self.expression is None and self.default is None

    def bind(self, context: Context, rows: Sequence[Record]) -> Callable[[Record], Any]:
        read = self.expression.bind(context, "record") if self.expression else methodcaller("get", self.source)
        default = filler_for_rows(self.default, self.source, rows) if self.source else self.default
        return read if default is None else lambda row: default if (value := read(row)) is None else value

    def term(self, context: Context, builder: Builder, relation: Relation) -> Term:
        if self.expression:
            value = self.expression.to_sql(context, partial(column_term, relation), expression_fail(builder))
        elif self.default is None or self.source_column(relation):
            value = column_term(relation, self.source or "")
        else:
            value = literal(None)
        if self.default is None:
            return value
        filler = filler_for_column(self.default, self.source, value.type) if self.source else self.default
        default = _default_beside(filler, value.type)
        kind = common_type(value.type, default.type)
        return Term(f"coalesce({cast(value, kind)}, {cast(default, kind)})", kind)

    def source_column(self, relation: Relation) -> Column | None:
        return next((column for column in relation.columns if column.name == self.source), None)


def _default_beside(default: Any, kind: str) -> Term:
    """The default as SQL. A number takes the column's sort of number, where that does not change it."""
    try:
        if type(default) is int and kind == "DOUBLE" and float(default) == default:
            return literal(float(default))
        return literal(Decimal(repr(default)) if type(default) in (int, float) and "DECIMAL" in kind else default)
    except (Failure, OverflowError):
        raise NoSql("the default is no single SQL value") from None


class ColumnMapper(Node, type="column_mapper", effect="pure", quick=True):
    """Rename, compute, choose and reorder columns.

    Every mapping reads the row as it came in, so two columns can swap names, and an expression cannot see the result
    of another mapping. Two columns of one name are an error.
    """

    mappings: Annotated[list[Mapping], Meta(min_length=1)]
    """The columns to rename or compute."""
    drop_unmapped: bool = False
    """Keep only the mapped columns, in the order of the mappings."""

    ports = {"out": "The rows, in their order, with the new columns."}

    def __post_init__(self) -> None:
        for name, count in Counter(mapping.name for mapping in self.mappings).items():
            if count > 1:
                raise ValueError(f'has {count} mappings with the target "{name}"; give each a name of its own')

    @classmethod
    def after_scan(cls) -> Literal["row_wise"]:
        return "row_wise"

    def run(self, rows: Rows, context: Context) -> Rows:
        slips = Slips(context, self._expressions())
        if isinstance(rows, list):
            slips.check_list(rows)
            return self._map(context, rows)
        select = slips.checking(partial(self._select, context), rows)
        stand_in = slips.checking_after(partial(self._map_row_by_row, context, rows), rows)
        return sql_or(noting_fallback(context, self._expressions(), select, rows), stand_in, rows)

    def _expressions(self) -> list[RowExpression]:
        return [mapping.expression for mapping in self.mappings if mapping.expression]

    def _layout(self, names: Sequence[str]) -> dict[str, Mapping | None]:
        """The result's columns, in order, for rows with these fields. One without a mapping passes through."""
        layout: dict[str, Mapping | None] = {}
        targets = {mapping.name: mapping for mapping in self.mappings}
        renames = {mapping.source: mapping for mapping in reversed(self.mappings)}
        for name in () if self.drop_unmapped else names:
            if name in renames:
                layout[renames[name].name] = renames[name]
            elif name in targets and targets[name].expression is None:
                raise Failure(
                    f'renaming "{targets[name].source}" would give two columns the name "{name}"; '
                    'rename the other one too, or set "drop_unmapped"'
                )
            else:
                layout[name] = targets.get(name)
        return layout | targets

    def _require_sources(self, rows: Sequence[Record]) -> None:
        require_fields(rows, [mapping.source or "" for mapping in self.mappings if mapping.only_renames])

    def _map(self, context: Context, rows: list[Record]) -> list[Record]:
        self._layout(field_names(rows))
        self._require_sources(rows)
        readers = {mapping.name: mapping.bind(context, rows) for mapping in self.mappings}

        @cache
        def plan(names: tuple[str, ...]) -> list[tuple[str, Callable[[Record], Any] | None]]:
            return [(name, readers.get(name)) for name in self._layout(names)]

        return [
            {name: read(row) if read else row[name] for name, read in plan(tuple(row))} for row in checkpointed(rows)
        ]

    def _select(self, context: Context, builder: Builder, relation: Relation) -> Select:
        fields = self._fields(relation, lambda mapping: mapping.term(context, builder, relation))
        return Select(fields, f"FROM {relation.sql}", row_wise=True)

    def _map_row_by_row(self, context: Context, rows: Table) -> Table:
        self._require_sources(rows)
        readers = {mapping.name: mapping.bind(context, rows) for mapping in self.mappings if not mapping.only_renames}

        def fields(given: Relation, computed: Relation) -> list[tuple[Column, str]]:
            def term(mapping: Mapping) -> Term:
                if mapping.only_renames:
                    return found_term(given, mapping.source or "")
                return found_term(computed, mapping.name)

            return self._fields(given, term, computed.columns)

        expressions = self._expressions()
        return row_by_row(rows, expressions, lambda row: {name: read(row) for name, read in readers.items()}, fields)

    def _fields(
        self, relation: Relation, term: Callable[[Mapping], Term], computed: Sequence[Column] = ()
    ) -> list[tuple[Column, str]]:
        given = {column.name: (column, sql) for column, sql in relation.fields()}
        made = {column.name: column for column in computed}

        def field(mapping: Mapping) -> tuple[Column, str]:
            sql, kind, _ = term(mapping)
            column = mapping.source_column(relation) or made.get(mapping.name) or Column("", kind)
            return replace(column, name=mapping.name, type=kind), sql

        return [field(mapping) if mapping else given[name] for name, mapping in self._layout(list(given)).items()]

    examples = [
        Example(
            {
                "mappings": [
                    {"source": "id", "target": "order_id"},
                    {"target": "total", "expression": "record.price * record.quantity"},
                ]
            },
            given=[{"id": 7, "price": 2.5, "quantity": 4}],
            out=[{"order_id": 7, "price": 2.5, "quantity": 4, "total": 10.0}],
        ),
        Example(
            {"mappings": [{"source": "country", "default": "PT"}, {"source": "name"}], "drop_unmapped": True},
            given=[{"name": "Rui", "age": 30}, {"name": "Ana", "country": "ES"}],
            out=[{"country": "PT", "name": "Rui"}, {"country": "ES", "name": "Ana"}],
        ),
    ]
