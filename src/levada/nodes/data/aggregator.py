from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal

from msgspec import Meta

from levada.data.columns import Column, Relation, Select
from levada.data.table import Builder
from levada.node import Context, Example, NameList, Node, Record, Rows, Table
from levada.nodes.data._aggregation import Aggregation
from levada.nodes.data._fallback import sql_or_lists
from levada.nodes.data._fields import as_keys, as_list, require_fields, require_one_kind, values_of
from levada.nodes.data._grouping import Grouping
from levada.nodes.data._sql import key_term


class Aggregator(Node, type="aggregator", effect="pure", quick=True):
    """Count, total or gather rows, for each group or over all of them.

    Totals are what they are on paper, whatever the order of the rows: 0.1 + 0.2 - 0.3 is 0. `first`, `last`,
    `collect` and `concat` follow the order of the rows. Summing text is an error; so is, over a table, a group's
    sum of integers that passes 64 bits.
    """

    aggregations: Annotated[list[Aggregation], Meta(min_length=1)]
    """The figures to compute. They follow the `group_by` fields, in this order."""
    group_by: NameList = []
    """The fields whose values make a group. Rows in which one is null or absent form a group too."""

    ports = {"out": "A row for each group, sorted by its key, with null last. Without `group_by`, one record."}

    def __post_init__(self) -> None:
        for name, count in Counter([*self.group_by, *(figure.name for figure in self.aggregations)]).items():
            if count > 1:
                raise ValueError(f'would give {count} columns the name "{name}"; set an "alias", or leave one out')

    @classmethod
    def after_scan(cls) -> Literal["merged"]:
        return "merged"

    def run(self, rows: Rows, context: Context) -> Rows | Record:
        if isinstance(rows, list):
            groups = self._aggregate(context, rows)
            return groups if self.group_by else groups[0]
        table = sql_or_lists(self._select, partial(self._aggregate, context), partial(self._columns, rows), rows)
        return table if self.group_by else self._only_record(table, rows)

    def _aggregate(self, context: Context, given: Sequence[Record]) -> list[Record]:
        require_fields(given, [*self.group_by, *(each.field for each in self.aggregations if each.field is not None)])
        for name in self.group_by:
            require_one_kind(given, name, "group by")
        for aggregation in self.aggregations:
            aggregation.check(given)
        rows = as_list(given)
        groups = self._groups(rows)
        results = [{name: rows[group[0]].get(name) for name in self.group_by} for group in groups]
        for aggregation in self.aggregations:
            context.checkpoint()
            name, figure = aggregation.name, aggregation.over(rows)
            for result, group in zip(results, groups, strict=True):
                result[name] = figure(group)
        return results

    def _groups(self, rows: list[Record]) -> list[list[int]]:
        """The positions of each group's rows."""
        if not self.group_by:
            return [list(range(len(rows)))]
        groups: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        for position, key in enumerate(zip(*(as_keys(values_of(rows, name)) for name in self.group_by), strict=True)):
            groups[key].append(position)
        return [groups[key] for key in sorted(groups, key=lambda key: [(part is None, part) for part in key])]

    def _select(self, builder: Builder, relation: Relation) -> Select:
        grouping = Grouping(relation, [key_term(relation, name).sql for name in self.group_by])
        keys = [relation.columns[relation.position(name)] for name in self.group_by]
        figures = [aggregation.select(grouping, builder.fail) for aggregation in self.aggregations]
        heavy = bool(keys) or any(aggregation.holds_values for aggregation in self.aggregations)
        fields = [*zip(keys, grouping.keys, strict=True), *figures]
        return Select(fields, grouping.clauses(), heavy=heavy, reads_all=True, mergeable=grouping)

    def _columns(self, rows: Table) -> list[Column]:
        given = {column.name: column for column in rows.columns}
        keys = [given.get(name, Column(name, "JSON")) for name in self.group_by]
        return [*keys, *(Column(aggregation.name, "JSON") for aggregation in self.aggregations)]

    def _only_record(self, table: Table, rows: Table) -> Record:
        """A sum of integers leaves the query as a decimal, which has room for it, and is an integer again here."""
        # Spooling reads the input once, where loading would count the rows first.
        table.spool()
        (record,) = table.load()
        integers = {column.name for column in rows.columns if column.type in ("BIGINT", "NULL")}
        sums = [each.name for each in self.aggregations if each.function == "sum" and each.field in integers]
        return record | {name: int(record[name]) for name in sums}

    examples = [
        Example(
            {
                "group_by": "country",
                "aggregations": [{"field": "amount", "function": "sum", "alias": "revenue"}, {"function": "count"}],
            },
            given=[{"country": "PT", "amount": 0.1}, {"country": "ES", "amount": 5}, {"country": "PT", "amount": 0.2}],
            out=[{"country": "ES", "revenue": 5, "count": 1}, {"country": "PT", "revenue": 0.3, "count": 2}],
        ),
        Example(
            {"aggregations": [{"field": "age", "function": "avg"}, {"field": "name", "function": "concat"}]},
            given=[{"name": "Rui", "age": 30}, {"name": "Ana", "age": 41}, {"name": "Eva", "age": None}],
            out={"avg_age": 35.5, "concat_name": "Rui, Ana, Eva"},
        ),
    ]
