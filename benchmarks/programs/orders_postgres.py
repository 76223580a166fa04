"""The table of orders in PostgreSQL: making it, and checking what an entrant made of it."""

import os
import sys
from collections.abc import Callable

import duckdb
import psycopg

COLUMNS = {
    "id": ("bigint", "n"),
    "customer": ("bigint", "n * 7919 % 100003"),
    "status": ("text", "(ARRAY['paid', 'open', 'refunded'])[n % 3 + 1]"),
    "total": ("numeric(12,2)", "n * 31 % 1000000 / 100.0"),
    "weight": ("float8", "n % 977 / 7.0"),
    "is_gift": ("boolean", "n % 11 = 0"),
    "due": ("date", "date '2026-01-01' + (n % 365)::int"),
    "placed_at": ("timestamptz", "timestamptz '2026-01-01Z' + n * interval '1.5 seconds'"),
    "note": ("text", "CASE WHEN n % 10 > 0 THEN 'Parcel, ' || md5(n::text) END"),
}


def make(database: psycopg.Connection, rows: str) -> None:
    """Also as `orders.csv` and `orders.parquet`, and an empty `loaded.orders`."""
    fields = ", ".join(f"({sql})::{kind} AS {name}" for name, (kind, sql) in COLUMNS.items())
    database.execute(f"CREATE TABLE orders AS SELECT {fields} FROM generate_series(1, {int(rows)}::bigint) AS n")
    database.execute("CREATE SCHEMA loaded; CREATE TABLE loaded.orders (LIKE orders)")
    database.execute("VACUUM FREEZE orders")
    database.execute("CHECKPOINT")
    with open("orders.csv", "wb") as file, database.cursor().copy("COPY orders TO STDOUT (FORMAT csv)") as copy:
        file.writelines(copy)
    duckdb.execute(f"COPY (FROM {_csv('orders.csv')}) TO 'orders.parquet'")


def check_file(_: psycopg.Connection, path: str, reference: str) -> None:
    rows = _csv(path) if path.endswith(".csv") else f"'{path}'"
    summary = f"SELECT count(*), sum(hash({', '.join(f'{name}::{kind}' for name, (kind, _) in COLUMNS.items())})) FROM "
    if duckdb.execute(summary + rows).fetchall() != duckdb.execute(summary + f"'{reference}'").fetchall():
        sys.exit("its file has other rows than the table")
    os.remove(path)


def check_table(database: psycopg.Connection) -> None:
    """It is left empty, and the server with nothing to write in the next entrant's time."""
    summary = f"SELECT count(*), sum(hash_record_extended(ROW({', '.join(COLUMNS)}), 0)) FROM "
    if database.execute(summary + "orders").fetchall() != database.execute(summary + "loaded.orders").fetchall():
        sys.exit("its table has other rows than the file")
    database.execute("TRUNCATE loaded.orders")
    database.execute("CHECKPOINT")


def _csv(path: str) -> str:
    return f"read_csv('{path}', header = false, columns = { {name: kind for name, (kind, _) in COLUMNS.items()} })"


JOBS: dict[str, Callable[..., None]] = {"make": make, "check_file": check_file, "check_table": check_table}

if __name__ == "__main__":
    url, job, *arguments = sys.argv[1:]
    with psycopg.connect(url, autocommit=True) as connection:
        JOBS[job](connection, *arguments)
