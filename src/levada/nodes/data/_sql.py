"""What the queries of several nodes have in common. `NoSql` means that only Python can give the right answer."""

from collections.abc import Callable
from functools import partial

from levada.data.columns import MAX_DECIMAL_DIGITS, Relation, Term
from levada.data.definition import Builder
from levada.expressions import NoSql

_BIGINT_DIGITS = 19


def numbered(relation: Relation, before: int = 0) -> str:
    """The relation for FROM, under its own alias, with each row's place as `place`."""
    place = f"{before} + row_number() OVER ()" if before else "row_number() OVER ()"
    return f"(SELECT *, {place} AS place FROM {relation.sql}) AS {relation.alias}"


def column_term(relation: Relation, name: str) -> Term:
    if not relation.columns:
        raise NoSql("without columns, only the rows can tell whether a name is wrong")
    return relation.term(name)


def key_term(relation: Relation, name: str) -> Term:
    """A column whose values are all single and of one kind."""
    term = column_term(relation, name)
    if term.type == "JSON" or term.type.endswith("]") or term.type.startswith(("STRUCT", "MAP")):
        raise NoSql("the values may not be comparable")
    return term


def exact_digits(kind: str) -> tuple[int, int] | None:
    """The digits before and after the point, for an integer or a decimal type."""
    if kind == "BIGINT":
        return _BIGINT_DIGITS, 0
    if kind.startswith("DECIMAL(") and kind.endswith(")"):
        width, scale = map(int, kind.removeprefix("DECIMAL(")[:-1].split(","))
        return width - scale, scale
    return None


def common_type(first: str, second: str) -> str:
    """The type that holds the values of both, unchanged."""
    if first == second or "NULL" in (first, second):
        return second if first == "NULL" else first
    if (one := exact_digits(first)) and (other := exact_digits(second)):
        whole, scale = max(one[0], other[0]), max(one[1], other[1])
        if whole + scale <= MAX_DECIMAL_DIGITS:
            return f"DECIMAL({whole + scale},{scale})"
    raise NoSql(f"no type holds both {first} and {second}")


def cast(term: Term, kind: str) -> str:
    return term.sql if term.type == kind else f"CAST({term.sql} AS {kind})"


def expression_fail(builder: Builder) -> Callable[[str], str]:
    """For a user's expression, whose failure has the same code over a table as over a list."""
    return partial(builder.fail, code="expression_error")


def outer_type(kind: str) -> str:
    """A type within a list or a struct, as that of a column."""
    return "NULL" if kind == '"NULL"' else kind


def struct_parts(term: Term) -> dict[str, Term]:
    """The fields of a struct. Any other term has none."""
    from levada.expressions.sql.access import struct_fields

    if not (term.type.startswith("STRUCT(") and term.type.endswith(")")):
        return {}
    return {
        name: Term(f"struct_extract_at({term.sql}, {position})", outer_type(kind))
        for position, (name, kind) in enumerate(struct_fields(term.type), 1)
    }
