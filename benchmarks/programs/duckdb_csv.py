"""The CSV jobs in SQL, as a user of DuckDB would write them."""

import os
import sys

import duckdb

from benchmarks.programs.stopwatch import stopwatch

QUERIES = {
    "total": """
        SELECT o_orderpriority, sum(l_extendedprice * (1 - l_discount)) AS revenue, count(*) AS lines
        FROM 'lineitem.csv' JOIN 'orders.csv' ON l_orderkey = o_orderkey
        WHERE l_shipdate >= DATE '1995-01-01'
        GROUP BY o_orderpriority
        ORDER BY o_orderpriority
    """,
    "derive": """
        SELECT *, l_extendedprice * (1 - l_discount) AS revenue
        FROM 'lineitem.csv'
        WHERE l_shipdate >= DATE '1995-01-01'
    """,
    "sort": "SELECT * FROM 'lineitem.csv' ORDER BY l_shipdate, l_orderkey, l_linenumber",
    "dedupe": """
        WITH lines AS NOT MATERIALIZED (SELECT *, row_number() OVER () AS place FROM 'lineitem.csv')
        SELECT * EXCLUDE (place)
        FROM lines
        WHERE place IN (SELECT min(place) FROM lines GROUP BY l_orderkey)
        ORDER BY place
    """,
}

if __name__ == "__main__":
    limit = {"memory_limit": os.environ["MEMORY_LIMIT"]} if "MEMORY_LIMIT" in os.environ else {}
    with stopwatch():
        database = duckdb.connect(config={"autoinstall_known_extensions": False, **limit})
        database.execute("SET enable_progress_bar = false")
        database.execute(f"COPY ({QUERIES[sys.argv[1]]}) TO 'out.parquet'")
