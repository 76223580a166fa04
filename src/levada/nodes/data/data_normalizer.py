from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from levada.data.columns import Column, Relation, Select, Term, literal, quote
from levada.data.table import Builder
from levada.data.values import describe
from levada.expressions import NoSql
from levada.node import Example, Failure, Node, Record, Rows, Table
from levada.nodes.data._fallback import found_term, sql_or, with_computed
from levada.nodes.data._fields import checkpointed, require_fields
from levada.nodes.data._filling import filler_for_column, filler_for_rows
from levada.nodes.data._rules import AnyRule, Conversion, FillNull, Rule, ToNumber, Unblank
from levada.nodes.data._sql import cast, column_term

Stage = Sequence[Rule]
"""Rules of different fields that are applied at once: all conversions, or none."""

_INTEGER_CHARACTERS = 18
_FLOAT_CHARACTERS = 15
"""Text of these lengths is sure to fit."""


class DataNormalizer(Node, type="data_normalizer", effect="pure", quick=True):
    """Clean and convert fields, by rules that apply in order.

    Null stays null and an absent field stays absent, except under `fill_null`. `to_number`, `to_boolean`, `to_date`
    and `to_datetime` ignore white space round text, and make blank text null. A value that a rule cannot apply to is
    an error that names its row; to let `N/A` pass, put a `null_if` first.

    Over a table the rules are SQL. These run row by row: `title_case`, a `zone`, a `format` other than a date in
    digits, numbers with an exponent or too long for a float, and fields of mixed types.
    """

    rules: Annotated[list[AnyRule], Meta(min_length=1, max_length=1000)]
    """Each has a `field`, an `action` and that action's settings."""

    ports = {"out": "The rows, in their order, with the fields changed."}

    @classmethod
    def after_scan(cls) -> Literal["row_wise"]:
        return "row_wise"

    def run(self, rows: Rows) -> Rows:
        for stage in _stages(self.rules, _singly if isinstance(rows, list) else _layers):
            rows = list(_apply(stage, rows)) if isinstance(rows, list) else _apply_to_table(stage, rows)
        return rows

    examples = [
        Example(
            {
                "rules": [
                    {"field": "email", "action": "trim"},
                    {"field": "email", "action": "lowercase"},
                    {"field": "paid", "action": "null_if", "values": ["n/a"]},
                    {"field": "paid", "action": "to_number", "decimal": ",", "thousands": "."},
                    {"field": "paid", "action": "fill_null", "value": 0},
                ]
            },
            given=[{"email": " Ana@Example.com", "paid": "1.204,50"}, {"email": None, "paid": "n/a"}],
            out=[{"email": "ana@example.com", "paid": 1204.5}, {"email": None, "paid": 0}],
        )
    ]


def _stages(rules: Sequence[Rule], split: Callable[[Sequence[Rule]], Sequence[Stage]]) -> Iterator[Stage]:
    """Each field's rules in their order. Conversions wait for each other, to share one check of a table's rows."""
    converted: Counter[str] = Counter()
    rounds: dict[int, tuple[list[Rule], list[Rule]]] = {}
    for rule in rules:
        others, conversions = rounds.setdefault(converted[rule.field], ([], []))
        if isinstance(rule, Conversion):
            others.append(Unblank(field=rule.field))
            conversions.append(rule)
            converted[rule.field] += 1
        else:
            others.append(rule)
    for others, conversions in rounds.values():
        yield from split(others)
        if conversions:
            yield conversions


def _singly(rules: Sequence[Rule]) -> Sequence[Stage]:
    """A record gains its filled fields in the order of the rules."""
    return [[rule] for rule in rules]


def _layers(rules: Sequence[Rule]) -> Sequence[Stage]:
    """Every field's first rule, then every second one, and so on: each stage's SQL has to name all the columns."""
    depths: Counter[str] = Counter()
    layers: dict[int, list[Rule]] = {}
    for rule in rules:
        layers.setdefault(depths[rule.field], []).append(rule)
        depths[rule.field] += 1
    return list(layers.values())


def _apply(stage: Stage, rows: Sequence[Record]) -> Iterator[Record]:
    require_fields(rows, [rule.field for rule in stage if not isinstance(rule, FillNull)])
    stage = [_suited(rule, rows) for rule in stage]
    changes = [(rule, rule.bind(), isinstance(rule, FillNull), isinstance(rule, Conversion)) for rule in stage]
    for number, given in enumerate(checkpointed(rows), 1):
        row = given.copy()
        for rule, change, fills, converts in changes:
            value = row.get(rule.field)
            if value is None and not fills:
                continue
            try:
                row[rule.field] = changed = change(value)
            except Failure as failure:
                raise failure if failure.code == "limit_exceeded" else _refusal(rule, number, value) from None
            if converts and changed is None:
                raise _refusal(rule, number, value)
        yield row


def _suited(rule: Rule, rows: Sequence[Record]) -> Rule:
    return replace(rule, value=filler_for_rows(rule.value, rule.field, rows)) if isinstance(rule, FillNull) else rule


def _refusal(rule: Rule, number: int, value: object) -> Failure:
    return Failure(f'cannot apply {rule.action} to "{rule.field}": row {number} has {describe(value)}; {rule.needs}')


def _apply_to_table(stage: Stage, rows: Table) -> Table:
    """What SQL cannot do, or finds a fault in, goes to Python, which can name the row."""
    names = [rule.field for rule in stage]

    def fields(given: Relation, computed: Relation) -> list[tuple[Column, str]]:
        # Without rows Python makes no columns, and the given ones stand.
        return _changed(given, {name: found_term(computed, name) for name in names if computed.columns})

    def select(builder: Builder, relation: Relation) -> Select:
        if isinstance(stage[0], Conversion):
            terms = _conversions(stage, rows, relation)
        else:
            terms = {rule.field: _term(rule, relation, builder.fail) for rule in stage}
        return Select(_changed(relation, terms), f"FROM {relation.sql}", row_wise=True)

    def stand_in() -> Table:
        if len(stage) == 1 or isinstance(stage[0], Conversion):
            return with_computed(rows, names, partial(_apply, stage), fields)
        # By halves, so that only the rules which need Python get it.
        middle = len(stage) // 2
        return _apply_to_table(stage[middle:], _apply_to_table(stage[:middle], rows))

    return sql_or(select, stand_in, rows)


def _term(rule: Rule, relation: Relation, fail: Callable[[str], str] = lambda _: "NULL") -> Term:
    names = [column.name for column in relation.columns] if isinstance(rule, FillNull) else []
    value = literal(None) if names and rule.field not in names else column_term(relation, rule.field)
    if value.type == "JSON":
        raise NoSql("only Python can tell the text among mixed values")
    if isinstance(rule, FillNull):
        return replace(rule, value=filler_for_column(rule.value, rule.field, value.type)).term(value, fail)
    return value if value.type == "NULL" else rule.term(value, fail)


def _conversions(stage: Stage, rows: Table, relation: Relation) -> dict[str, Term]:
    """The converted fields, once a pass over the rows has found that all can be, and which types hold the numbers."""
    terms = {rule.field: _term(rule, relation) for rule in stage}
    unsure = [rule for rule in stage if terms[rule.field].sql != relation.term(rule.field).sql]
    kinds = rows.view(partial(_survey, unsure)).load()[0] if unsure else {}
    for name, kind in kinds.items():
        if kind is None:
            raise NoSql("a value cannot be converted")
        terms[name] = Term(cast(terms[name], kind), kind)
    return terms


def _survey(rules: Stage, builder: Builder, relation: Relation) -> Select:
    """One row, with the type that holds each rule's results: null if a value is refused or SQL might change it."""
    results = ", ".join(f"{_term(rule, relation).sql} AS result{at}" for at, rule in enumerate(rules))
    fields = []
    for at, rule in enumerate(rules):
        result, kind = f"result{at}", quote(_term(rule, relation).type)
        if isinstance(rule, ToNumber) and relation.term(rule.field).type == "VARCHAR":
            longest = f"coalesce(max(strlen({result})), 0)"
            kind = f"""CASE WHEN bool_or(contains({result}, 'e') OR contains({result}, 'E')) THEN NULL
                WHEN bool_or(contains({result}, '.')) THEN if({longest} <= {_FLOAT_CHARACTERS}, 'DOUBLE', NULL)
                WHEN {longest} <= {_INTEGER_CHARACTERS} THEN 'BIGINT' END"""
        all_read = f"count({result}) = count({relation.term(rule.field).sql})"
        fields.append((Column(rule.field, "VARCHAR"), f"CASE WHEN {all_read} THEN {kind} END"))
    return Select(fields, f"FROM (SELECT *, {results} FROM {relation.sql}) AS {relation.alias}", reads_all=True)


def _changed(relation: Relation, terms: dict[str, Term]) -> list[tuple[Column, str]]:
    fields = {column.name: (column, sql) for column, sql in relation.fields()}
    for name, (sql, kind, zone) in terms.items():
        column = fields[name][0] if name in fields else Column(name, kind)
        fields[name] = replace(column, type=kind, zone=zone), sql
    return list(fields.values())
