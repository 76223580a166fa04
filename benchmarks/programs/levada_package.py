"""A table through a package's node. The clock covers that step: the rows are made before, and checked after."""

import json
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

import levada
from benchmarks.programs.levada_steps import output
from levada import Table
from levada.node import Node

BATCH_ROWS = 50_000
SCHEMA = pa.schema({"id": pa.int64(), "amount": pa.int64(), "price": pa.float64(), "code": pa.string()})
CLOCK: list[float] = []


def made(start: int, count: int) -> pa.RecordBatch:
    """Of 40 bytes a row."""
    ids = np.arange(start, start + count)
    return pa.record_batch([ids, ids % 1000, ids / 4, pa.array(ids + 10**11).cast(pa.string())], schema=SCHEMA)


def batches(rows: int) -> Iterator[pa.RecordBatch]:
    return (made(start, min(BATCH_ROWS, rows - start)) for start in range(0, rows, BATCH_ROWS))


class MakeRows(Node, type="make_rows", effect="pure"):
    """Make so many rows, and start the clock."""

    def run(self, rows: int) -> Table:
        table = Table.from_arrow(pa.RecordBatchReader.from_batches(SCHEMA, batches(rows)))
        CLOCK[:] = [time.perf_counter()]
        return table


class CheckRows(Node, type="check_rows", effect="pure"):
    """Stop the clock, and compare every cell with what it should be."""

    def run(self, totalled: Table) -> dict[str, Any]:
        seconds, seen, total, right = time.perf_counter() - CLOCK[0], 0, 0, True
        for batch in totalled.batches():
            wanted = made(seen, len(batch))
            amounts = wanted["amount"].to_numpy()
            right &= batch.columns == [*wanted.columns, pa.array(total + amounts.cumsum())]
            seen, total = seen + len(batch), total + int(amounts.sum())
        return {"seconds": seconds, "output": {"rows": seen, "right": right}}


if __name__ == "__main__":
    flow = levada.load(sys.argv[1])
    output(flow.run(10))  # starts the worker
    print(json.dumps(output(flow.run(int(sys.argv[2])))))
