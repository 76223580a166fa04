"""Which columns a user's queries can reach, so that no others are computed for them."""

from collections.abc import Iterable
from typing import Any

import msgspec

from levada.data import database
from levada.data.columns import quote

_SWEEPING = ("STAR", "POSITIONAL_REFERENCE", "NATURAL", "PIVOT", "SHOW_REF", "TABLE_FUNCTION")
"""Parts of a query that reach columns without naming them."""


def named_columns(queries: Iterable[str]) -> set[str] | None:
    """Every name, in lower case, that may be a column's; or None if the queries may reach any column."""
    with database.connect() as cursor:
        trees = [cursor.execute(f"SELECT json_serialize_sql({quote(text)})").fetchall()[0][0] for text in queries]
    parts: list[Any] = [msgspec.json.decode(tree) for tree in trees]
    names: set[str] = set()
    last_names: set[str] = set()
    tables: set[str] = set()
    for part in parts:
        if isinstance(part, list):
            parts += part
        elif isinstance(part, dict):
            kinds = [part.get(key) for key in ("class", "type", "ref_type")]
            if part.get("error") or part.get("column_name_alias") or any(kind in _SWEEPING for kind in kinds):
                return None
            # In `name.upper()` the parser takes the column for a schema.
            receiver = [part[key] for key in ("catalog", "schema") if part.get(key)]
            path = [name.lower() for name in part.get("column_names", receiver)]
            names.update(path, map(str.lower, part.get("using_columns", ())))
            last_names.update(path[-1:])
            if part.get("type") == "BASE_TABLE":
                tables.update((part["table_name"].lower(), part["alias"].lower()))
            parts += part.values()
    # A table's name by itself stands for its whole row.
    return None if last_names & tables else names
