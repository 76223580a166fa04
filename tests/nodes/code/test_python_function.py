import os
from datetime import date, datetime
from decimal import Decimal

import pytest
from processes import engine_to_kill, is_gone, written
from steps import flow_file, logged, run_step

import levada

CSV = "n,name\n1,a\n2,\n"
HANGS = """
import os, re, subprocess
def run():
    child = subprocess.Popen(["sleep", "60"])
    with open({!r}, "w") as file:
        print(os.getpid(), child.pid, file=file)
    re.match("(a*)*b", "a" * 60)
"""


@pytest.fixture(params=[True, False], ids=["here", "in a worker"])
def call(request, tmp_path):
    def run(code, input=None, folder=tmp_path, setting="code", **options):
        config = {setting: code, "run_in_main_process": request.param}
        return run_step(folder, "python_function", config, input, **options)

    return run


def test_an_async_function_is_awaited_and_its_prints_are_logged(call):
    run = call("import asyncio\nasync def run(n):\n  await asyncio.sleep(0)\n  print('got', n)\n  return n + 1", 1)

    assert (run.output, logged(run)) == (2, ["got 1"])


def test_no_other_step_sees_a_change_to_the_input(call):
    run = call("def run(data):\n  data[0]['n'].append(2)", [{"n": [1]}], output="{{ trigger }}")

    assert run.output == [{"n": [1]}]


def test_an_exception_shows_the_users_frames_alone(call):
    run = call("import json\ndef parse(text):\n  return json.loads(text)\ndef run(text):\n  return parse(text)", "x")

    assert run.error.message.splitlines() == [
        "JSONDecodeError: Expecting value: line 1 column 1 (char 0)",
        "  line 5, in run: return parse(text)",
        "  line 3, in parse: return json.loads(text)",
    ]


def test_a_failure_keeps_its_code_and_an_exit_fails_the_step_alone(call):
    assert call("from levada import Failure\ndef run():\n  raise Failure('no', 'auth')").error.code == "auth"
    assert call("import sys\nasync def run():\n  sys.exit(4)").error.message.startswith("SystemExit: 4")


def test_pythons_own_records_become_values(call):
    code = """
from __future__ import annotations
import dataclasses, decimal, enum, numpy, pandas, pathlib
@dataclasses.dataclass
class Point:
    x: int
def run():
    yield Point(numpy.int64(1)), enum.Enum("Side", {"LEFT": "l"}).LEFT, pathlib.Path("a"), decimal.Decimal("1.10")
    yield pandas.Timestamp("2026-01-02"), pandas.DataFrame({"a": [1]}), numpy.array([0.5]), pandas.NA
"""

    assert call(code).output == [[{"x": 1}, "l", "a", Decimal("1.10")], [datetime(2026, 1, 2), [{"a": 1}], [0.5], None]]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("{'a': [0, {1}]}", "the result['a'][1] is a Python set"),
        ("{(1, 2): 3}", "the result has the key (1, 2)"),
        ("(loop := [], loop.append(loop))", "holds itself"),
    ],
)
def test_what_is_no_value_is_named(call, result, message):
    assert message in call(f"def run():\n  return {result}").error.message


@pytest.mark.parametrize(
    ("annotation", "kind"),
    [
        ("list", "list"),
        ("pa.Table", "Table"),
        ("pa.RecordBatchReader", "RecordBatchReader"),
        ("pd.DataFrame | None", "DataFrame"),
        ("'pl.DataFrame'", "DataFrame"),
        ("pl.LazyFrame", "LazyFrame"),
    ],
)
def test_rows_arrive_as_the_annotation_says_and_may_be_returned(call, annotation, kind):
    code = f"""
import pyarrow as pa, pandas as pd, polars as pl
def run(rows: {annotation}):
    print(type(rows).__name__)
    return rows
"""
    records = [{"n": 1, "name": "a"}, {"n": 2, "name": None}]

    for run in (call(code, csv=CSV), call(code, records)):
        assert (run.error, run.output, logged(run)) == (None, records, [kind])


def test_an_arrow_column_and_its_total_are_values(call):
    code = (
        "import pyarrow as pa, pyarrow.compute as pc\ndef run(rows: pa.Table):\n  return rows['n'], pc.sum(rows['n'])"
    )

    assert call(code, csv=CSV).output == [[1, 2], 3]


def test_a_fault_in_the_rows_belongs_to_their_reader(call):
    assert call("def run(rows):\n  return rows", csv="a,b\n" + "1,2\n" * 50_000 + "1,2,3\n").error.step == "rows"


def test_two_folders_may_each_have_modules_of_the_same_names(call, tmp_path):
    for name in ("north", "south.2"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "tools.py").write_text("def where():\n  import place\n  return place.NAME")
        (tmp_path / name / "place.py").write_text(f"NAME = {name!r}")

        assert call("tools:where", folder=tmp_path / name, setting="import_path").output == name
        assert call("from tools import where as run", folder=tmp_path / name).output == name


def test_a_wrong_import_path_says_what_is_missing(call, tmp_path):
    (tmp_path / "tools.py").write_text("def clean(): ...")

    assert 'did you mean "clean"?' in call("tools:claen", setting="import_path").error.message
    assert 'no module "tols"' in call("tols:clean", setting="import_path").error.message


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"code": "def run():\n  return ("}, 'fault in "code", at line 2'),
        ({"code": "def main(): ..."}, 'to define "run"'),
        ({"import_path": "tools.clean"}, "as module:name"),
    ],
)
def test_a_fault_in_the_code_is_found_before_the_run(tmp_path, config, message):
    with pytest.raises(levada.Invalid, match=message):
        levada.load(flow_file(tmp_path, "python_function", config))


@pytest.mark.parametrize("is_here", [True, False])
def test_a_closure_may_be_given_from_python(is_here):
    day = date(2026, 5, 1)

    result = levada.run_node("python_function", {"code": lambda n: [n, day], "run_in_main_process": is_here}, 1)

    assert result.outputs == {"out": [1, day]}


def test_the_main_process_alone_offers_the_context(tmp_path):
    config = {"code": "from levada.node import Context\ndef run(_, context: Context):\n  return context.folder"}

    assert run_step(tmp_path, "python_function", config).output == str(tmp_path)
    assert "only the main process" in run_step(tmp_path, "python_function", config, timeout=30).error.message


def test_a_timeout_ends_the_code_and_what_it_started(tmp_path):
    run = run_step(tmp_path, "python_function", {"code": HANGS.format(str(tmp_path / "pids"))}, timeout=2)

    assert run.error.code == "timeout"
    assert all(map(is_gone, written(tmp_path / "pids")))


def test_a_busy_worker_dies_with_the_engine(tmp_path):
    config = {"code": HANGS.format(str(tmp_path / "pids")), "run_in_main_process": False}

    with engine_to_kill(flow_file(tmp_path, "python_function", config)):
        pids = written(tmp_path / "pids")

    assert all(map(is_gone, pids))


def test_pandas_runs_in_a_worker_under_a_timeout(tmp_path):
    config = {"expression": "import os\ndf.assign(parent=os.getppid())"}

    run = run_step(tmp_path, "pandas_transform", config, csv=CSV, timeout=60, output="{{ it[1] }}")

    assert run.output == {"n": 2, "name": None, "parent": os.getpid()}
