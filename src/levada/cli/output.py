"""Printing for programs and for people."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import click
import msgspec

from levada.data.controls import plain
from levada.data.lazy import Lazy, holds_lazy
from levada.data.values import as_text, json_pieces, to_json_bytes

SHOWN_ROWS = 20
SHOWN_CELL = 60

cluster_option = click.option(
    "--cluster",
    metavar="ADDRESS",
    envvar="LEVADA_CLUSTER",
    help="A Dask scheduler, such as tcp://host:8786, for the heavy work. By default LEVADA_CLUSTER.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, to standard output.")


def print_json(value: Any, indent: bool = False) -> None:
    """A table is printed as its rows are read."""
    sys.stdout.flush()
    for piece in json_pieces(value) if holds_lazy(value) else [_json(value, indent)]:
        sys.stdout.buffer.write(piece)
    sys.stdout.buffer.write(b"\n")


def _json(value: Any, indent: bool) -> bytes:
    return msgspec.json.format(to_json_bytes(value), indent=2 if indent else -1)


def print_value(value: Any) -> None:
    """On a terminal, the first rows as a table; else, and for what is not rows, all of it as JSON."""
    if not sys.stdout.isatty():
        print_json(value, indent=True)
    elif isinstance(value, dict) and holds_lazy(value):
        for key, part in value.items():
            click.secho(f"{plain(key)}:", bold=True)
            print_value(part)
    elif isinstance(value, list | Lazy) and value and all(isinstance(row, dict) for row in value[:SHOWN_ROWS]):
        rows = value[:SHOWN_ROWS]
        names = list({name: None for row in rows for name in row})
        print_columns([names, *([_cell(row.get(name)) for name in names] for row in rows)])
        if len(value) > len(rows):
            click.secho(f"... and {len(value) - len(rows):,} more rows; --json prints them all", dim=True)
    else:
        print_json(value, indent=True)


def _cell(value: Any) -> str:
    text = as_text(value)
    return text if len(text) <= SHOWN_CELL else f"{text[: SHOWN_CELL - 3]}..."


def print_columns(rows: Sequence[Sequence[object]]) -> None:
    """The first row is the head."""
    cells = [[plain(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for position, row in enumerate(cells):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        click.secho(line.rstrip(), bold=position == 0)


def local_time(moment: datetime | None) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S") if moment else ""


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    unit, size = next(pair for pair in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)) if seconds >= pair[1])
    return f"{seconds / size:.1f} {unit}"


@contextmanager
def stdout_kept_clean() -> Iterator[None]:
    """Whatever users' code or a library prints within the block goes to standard error."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)
