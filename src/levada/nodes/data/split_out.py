from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from levada.data.columns import Column, NoSuchColumn, Relation, Select, Term, identifier
from levada.data.lazy import Lazy
from levada.data.table import Builder
from levada.data.values import describe
from levada.expressions import NoSql
from levada.node import Example, Failure, Node, Record, Rows, Table
from levada.nodes.data._fallback import sql_or
from levada.nodes.data._fields import checkpointed, field_names, unused_name
from levada.nodes.data._sql import column_term, outer_type, struct_parts
from levada.problems import suggest

_LISTS = (list, tuple, Lazy)


class SplitOut(Node, type="split_out", effect="pure", quick=True):
    """Make a row of each element of a list, in order.

    An element that is an object gives the row its fields; any other is put under `item_key`. A list that is empty,
    null or absent gives no row, and any other value is an error. Where the parents and the elements have a field of
    the same name, the parents' becomes `name_parent`.
    """

    field: Annotated[str, Meta(min_length=1, max_length=1000)]
    """The field that holds the list, or a path to it: `body.orders`. A name as it is written comes before a path."""
    include_parent: bool = False
    """Start each row with the parent's other fields."""
    item_key: Annotated[str, Meta(min_length=1)] = "item"
    """The field for an element that is no object."""
    keep_empty: bool = False
    """Give one row for a parent without elements, as if its list held one null."""

    ports = {"out": "A row for each element."}

    @classmethod
    def after_scan(cls) -> Literal["row_wise"]:
        return "row_wise"

    def run(self, rows: Rows) -> Rows:
        if isinstance(rows, list):
            return list(self._split(rows))
        return sql_or(self._select, lambda: Table.from_records(self._split(rows)), rows)

    def _path(self, names: Sequence[str]) -> list[str]:
        path = [self.field] if self.field in names else self.field.split(".")
        if path[0] not in names:
            raise NoSuchColumn(path[0], names)
        return path

    def _split(self, rows: Sequence[Record]) -> Iterator[Record]:
        if not rows:
            return
        names = field_names(rows)
        path = self._path(names)
        _require_path(rows, path)
        taken = self._element_names(chain.from_iterable(elements for _, elements in self._lists(rows, path)))
        renames = _renames([name for name in names if [name] != path], taken)
        nothing = {self.item_key: None} if self.item_key in taken else {}
        for row, elements in self._lists(rows, path):
            parent = {renames[name]: v for name, v in _without(row, path).items()} if self.include_parent else {}
            for element in checkpointed(elements or [None] * self.keep_empty):
                if not isinstance(element, dict):
                    element = nothing if element is None else {self.item_key: element}
                yield parent | element

    def _lists(self, rows: Sequence[Record], path: Sequence[str]) -> Iterator[tuple[Record, Sequence[Any]]]:
        for number, row in enumerate(checkpointed(rows), 1):
            value: Any = row
            for depth, key in enumerate(path, 1):
                value = value.get(key)
                if value is None:
                    break
                is_last = depth == len(path)
                if not isinstance(value, _LISTS if is_last else dict):
                    raise Failure(
                        f'cannot split "{self.field}": row {number} has {describe(value)} in "{key}", '
                        f"not {'a list' if is_last else 'an object'}; filter such rows out, or mend them with "
                        "column_mapper"
                    )
            yield row, value or ()

    def _element_names(self, elements: Iterable[Any]) -> set[str]:
        names: set[str] = set()
        for element in elements:
            if element is not None:
                names.update(element if isinstance(element, dict) else [self.item_key])
        return names or {self.item_key}

    def _select(self, builder: Builder, relation: Relation) -> Select:
        names = [column.name for column in relation.columns]
        path = self._path(names) if names else [self.field]
        top = lists = column_term(relation, path[0])
        for key in path[1:]:
            lists = struct_parts(lists).get(key, Term("NULL", "NULL"))
        kind = outer_type(lists.type.removesuffix("[]"))
        if not lists.type.endswith("[]") or kind == "JSON" or kind.startswith("MAP"):
            raise NoSql("only the values can tell what the elements are")
        element = Term("element", kind)
        parts = struct_parts(element) or {self.item_key: element}
        fields = [(Column(name, part.type), part.sql) for name, part in parts.items()]
        if self.include_parent:
            fields[:0] = _parent_fields(relation, path[0], _term_without(top, path[1:]), parts)
        source = f"CASE WHEN len({lists.sql}) > 0 THEN {lists.sql} ELSE [NULL] END" if self.keep_empty else lists.sql
        elements = f"(SELECT *, unnest({source}) AS element FROM {relation.sql})"
        return Select(fields, f"FROM {elements} AS {relation.alias}", row_wise=True)

    examples = [
        Example(
            {"field": "lines", "include_parent": True},
            given={"id": 7, "shop": "Porto", "lines": [{"id": 1, "sku": "a"}, {"id": 2, "sku": "b"}]},
            out=[
                {"id_parent": 7, "shop": "Porto", "id": 1, "sku": "a"},
                {"id_parent": 7, "shop": "Porto", "id": 2, "sku": "b"},
            ],
        ),
        Example(
            {"field": "post.tags", "item_key": "tag"},
            given=[{"post": {"tags": ["new", "sale"]}}, {"post": {"tags": []}}, {"post": None}],
            out=[{"tag": "new"}, {"tag": "sale"}],
        ),
    ]


def _require_path(rows: Sequence[Record], path: Sequence[str]) -> None:
    """Refuse a key that none of the objects on the way has."""
    for depth in range(1, len(path)):
        objects: Iterable[Record] = rows
        for key in path[:depth]:
            objects = _objects_in(objects, key)
        if (known := field_names(objects)) and path[depth] not in known:
            raise Failure(
                f'"{".".join(path[:depth])}" has no key "{path[depth]}"; {suggest(path[depth], known, "keys")}'
            )


def _objects_in(objects: Iterable[Record], key: str) -> Iterator[Record]:
    return (inner for each in objects if isinstance(inner := each.get(key), dict))


def _renames(names: Sequence[str], taken: Collection[str]) -> dict[str, str]:
    """What each field of the parents is called beside those of the elements."""
    renames: dict[str, str] = {}
    used = {*names, *taken}
    for name in names:
        renames[name] = unused_name(name, used, "_parent") if name in taken else name
        used.add(renames[name])
    return renames


def _without(record: Record, path: Sequence[str]) -> Record:
    """The record less the list, and less the objects that held nothing else."""
    rest, inner = dict(record), record.get(path[0])
    if len(path) > 1 and inner and (others := _without(inner, path[1:])):
        rest[path[0]] = others
    else:
        rest.pop(path[0], None)
    return rest


def _term_without(term: Term, path: Sequence[str]) -> Term | None:
    """As `_without`. None if nothing is left."""
    if not path:
        return None
    parts = {
        name: rest
        for name, part in struct_parts(term).items()
        if (rest := _term_without(part, path[1:]) if name == path[0] else part)
    }
    if not parts:
        return None
    values = ", ".join(f"{identifier(name)} := {part.sql}" for name, part in parts.items())
    kinds = ", ".join(f"{identifier(name)} {_nested(part.type)}" for name, part in parts.items())
    return Term(f"CASE WHEN {term.sql} IS NOT NULL THEN struct_pack({values}) END", f"STRUCT({kinds})")


def _nested(kind: str) -> str:
    return '"NULL"' if kind == "NULL" else kind


def _parent_fields(
    relation: Relation, holder: str, rest: Term | None, taken: Collection[str]
) -> list[tuple[Column, str]]:
    """The parent's columns. Of the one that holds the list only `rest` is left."""
    fields = relation.fields()
    at = relation.position(holder)
    fields[at : at + 1] = [(replace(fields[at][0], type=rest.type), rest.sql)] if rest else []
    renames = _renames([column.name for column, _ in fields], taken)
    return [(replace(column, name=renames[column.name]), sql) for column, sql in fields]
