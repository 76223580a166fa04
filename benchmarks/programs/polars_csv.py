"""The CSV jobs on Polars' lazy, streaming engine."""

import sys
from datetime import date

import polars as pl

from benchmarks.programs.stopwatch import stopwatch


def derive() -> pl.LazyFrame:
    return (
        pl.scan_csv("lineitem.csv", try_parse_dates=True)
        .filter(pl.col("l_shipdate") >= date(1995, 1, 1))
        .with_columns(revenue=pl.col("l_extendedprice") * (1 - pl.col("l_discount")))
    )


def total() -> pl.LazyFrame:
    return (
        derive()
        .join(pl.scan_csv("orders.csv"), left_on="l_orderkey", right_on="o_orderkey")
        .group_by("o_orderpriority")
        .agg(pl.col("revenue").sum(), lines=pl.len())
        .sort("o_orderpriority")
    )


if __name__ == "__main__":
    job = {"derive": derive, "total": total}[sys.argv[1]]
    with stopwatch():
        job().sink_parquet("out.parquet", compression="snappy")
