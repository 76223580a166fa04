"""Exits with the difference unless two Parquet files have the same columns and the same rows, in the same order."""

import sys

import duckdb

TOLERANCE = 1e-9
"""Relative, for floats: their sums depend on the order in which threads finish."""

KINDS = {"bigint": "number", "uinteger": "number", "double": "number", "decimal": "number"}
"""Types that different tools choose for the same numbers."""


def columns(rows: duckdb.DuckDBPyRelation) -> list[tuple[str, str]]:
    return [(name, KINDS.get(kind.id, kind.id)) for name, kind in zip(rows.columns, rows.types, strict=True)]


def differs(column: str, is_float: bool) -> str:
    found, expected = f'found."{column}"', f'expected."{column}"'
    if is_float:
        return f"coalesce(abs({found} - {expected}) > {TOLERANCE} * abs({expected}), true)"
    return f"{found} IS DISTINCT FROM {expected}"


def difference(path: str, reference: str) -> str | None:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    found, expected = database.read_parquet(path), database.read_parquet(reference)
    if columns(found) != columns(expected):
        return f"columns {columns(found)}, not {columns(expected)}"
    if len(found) != len(expected) or not len(expected):
        return f"{len(found):,} rows against {len(expected):,}"
    tests = [differs(name, kind.id == "double") for name, kind in zip(expected.columns, expected.types, strict=True)]
    query = f"SELECT found, expected FROM found POSITIONAL JOIN expected WHERE {' OR '.join(tests)} LIMIT 1"
    row = database.execute(query).fetchone()
    return f"{row[0]}, not {row[1]}" if row else None


if __name__ == "__main__":
    sys.exit(difference(*sys.argv[1:]))
