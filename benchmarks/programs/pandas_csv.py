"""The CSV jobs in pandas at its fastest: Arrow's reader and types, and only the columns that a job needs."""

import sys
from datetime import date

import pandas as pd

# pandas imports these on first use, which would be after the clock has started.
import pyarrow.csv
import pyarrow.parquet  # noqa: F401

from benchmarks.programs.stopwatch import stopwatch


def read(path: str, columns: list[str] | None) -> pd.DataFrame:
    return pd.read_csv(path, usecols=columns, engine="pyarrow", dtype_backend="pyarrow")


def derive(columns: list[str] | None = None) -> pd.DataFrame:
    lines = read("lineitem.csv", columns)
    lines = lines[lines.l_shipdate >= date(1995, 1, 1)]
    return lines.assign(revenue=lines.l_extendedprice * (1 - lines.l_discount))


def total() -> pd.DataFrame:
    lines = derive(["l_orderkey", "l_extendedprice", "l_discount", "l_shipdate"])
    orders = read("orders.csv", ["o_orderkey", "o_orderpriority"])
    return (
        lines.merge(orders, left_on="l_orderkey", right_on="o_orderkey")
        .groupby("o_orderpriority", as_index=False)
        .agg(revenue=("revenue", "sum"), lines=("revenue", "size"))
    )


if __name__ == "__main__":
    with stopwatch():
        rows = total() if sys.argv[1] == "total" else derive()
        rows.to_parquet("out.parquet", index=False)
