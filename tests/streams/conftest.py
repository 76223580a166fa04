import json
from textwrap import dedent

import pytest

import levada

PARTS = """
import asyncio, itertools, os, threading, time
from pathlib import Path
from levada.streams import Extractor, Filter, Loader, Transformer

def record(name, value):
    with open(Path(__file__).with_name(name), "a") as file:
        print(value, file=file)

def numbers(last=10):
    yield from range(last)

def endless():
    yield from itertools.count()

def save(item):
    record("saved", item)

def fussy(item):
    if item == 7:
        raise ValueError("not seven")
    return item
"""


@pytest.fixture
def stream_file(tmp_path, write_flow):
    """Writes a flow whose steps are given as `(type, from, name in parts.py, config, keys)`, and `parts.py`."""

    def step(kind, source=None, name=None, config=None, keys=None):
        config = (config or {}) | ({"import_path": f"parts:{name}"} if name else {})
        return {"type": kind, "config": config, **({"from": source} if source else {}), **(keys or {})}

    def write(steps, code="", **keys):
        (tmp_path / "parts.py").write_text(PARTS + dedent(code))
        return write_flow(json.dumps({"steps": {name: step(*each) for name, each in steps.items()}, **keys}))

    return write


@pytest.fixture
def stream(stream_file):
    return lambda steps, code="", input=None, **keys: levada.load(stream_file(steps, code, **keys)).run(input)


@pytest.fixture
def recorded(tmp_path):
    """The lines that `record` has written under a name."""
    return lambda name="saved": (tmp_path / name).read_text().splitlines() if (tmp_path / name).exists() else []


@pytest.fixture(params=[{}, {"run_in_main_process": False}], ids=["main", "worker"])
def place(request):
    return request.param
