import json
import shutil
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import wasmtime
from services.compilers import c_compiler
from services.running import INSTALLED, needs
from steps import logged

from levada.packages.building import build

EXAMPLE = Path(__file__).parents[2] / "examples/running_total/running_total"
TEXT = {"transport": "Buffer", "data_format": "text/plain"}
MANIFEST = {
    "NodeType": {
        "V1": {
            "name": "Probe",
            "description": "Does what a test needs",
            "author": "Levada",
            "version": "1.0.0",
            "module": "node",
            "settings": [
                {"name": "Note", "setting_type": {"type": "TextInput", "default": ""}},
                {"name": "Number", "setting_type": {"type": "IntegerInput", "default": 0}},
                {"name": "Pair", "settings": [{"name": "Word", "setting_type": {"type": "TextInput", "default": ""}}]},
            ],
            "inputs": [{"name": "Text", "specification": TEXT}],
            "outputs": [{"name": "Answer", "specification": TEXT}, {"name": "Spare", "specification": TEXT}],
        }
    }
}
ECHO = "(call $send (i32.const 0) (local.get $at) (local.get $size))"
PROBE = r"""
#include <errno.h>
#include <time.h>
#include <unistd.h>
#include "levada.h"

extern char **environ;

static void answer(const char *text) { levada_send(0, text, strlen(text)); }

static int descend(volatile char *above) {
    volatile char frame[4096];
    frame[0] = *above;
    return descend(frame) + frame[0];
}

void on_event(LevadaEvent event, int port, const uint8_t *data, size_t size) {
    char line[200];
    if (event == LEVADA_FINISH && levada_integer("number") == 77) answer(levada_text("note"));
    if (event != LEVADA_BATCH) return;
    switch (*data) {
    case 'r': answer(fopen(levada_text("note"), "r") ? "opened" : "refused"); break;
    case 'w': answer(fopen(levada_text("note"), "w") ? "opened" : "refused"); break;
    case 'e': answer(environ && *environ ? *environ : getchar() == EOF ? "nothing" : "stdin"); break;
    case 's': sleep(3600); break;
    case 'x': exit(3);
    case 'm': for (;;) *(volatile char *)levada_allocate(1 << 20) = 1;
    case 'd': descend("x"); break;
    case 'f': levada_fail("no %s", "luck");
    case 'c': levada_change_settings("{\"number\": 77, \"note\": \"changed\"}"); break;
    case 't': answer(levada_as_text(levada_member(levada_member(levada_settings(), "pair"), "word"))); break;
    case 'u': answer(levada_as_text(levada_item("[{\"a\": [1, \"]\"]}, \"\\u00e9\\u20ac\\ud83d\\ude00\"]", 1))); break;
    case 'l': printf("one "), fflush(stdout), puts("line"), levada_log("%d", 2), fputs("unended", stderr); break;
    case 'p':
        sprintf(line, "%d %d %d %d %lld", levada_input_count(), levada_output_count(), levada_output("spare"),
                levada_input("spare"), levada_integer("number"));
        answer(line);
    }
}
"""


def module(on_batch, buffer="(i32.const 1024)", pages=1, imports="", more=""):
    return bytes(
        wasmtime.wat2wasm(f"""(module
            (import "levada" "send" (func $send (param i32 i32 i32)))
            (import "levada" "log" (func $log (param i32 i32)))
            (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
            {imports}
            (memory (export "memory") {pages})
            (func $deeper (call $deeper))
            (func (export "levada_buffer") (param i32) (result i32) {buffer})
            (func (export "levada_start") (param i32 i32))
            (func $event (export "levada_event") (param $event i32) (param i32) (param $at i32) (param $size i32)
                (if (i32.eq (local.get $event) (i32.const 2)) (then {on_batch})))
            {more})""")
    )


@pytest.fixture
def step(run_flow):
    """Run a flow of one step, of the package's only node."""

    def run(package, given="hello", **config):
        steps = {"only": {"type": package.stem, "from": "trigger", "config": config}}
        flow = {"packages": [str(package)], "steps": steps, "output": "{{ only }}"}
        return run_flow(json.dumps(flow, ensure_ascii=False), given)

    return run


@pytest.fixture
def wasm(write_package):
    return lambda code, name="tools": write_package(MANIFEST, {"node.wasm": code}, name)


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    c_compiler()
    folder = tmp_path_factory.mktemp("c") / "trial"
    folder.mkdir()
    (folder / "manifest.json").write_text(json.dumps(MANIFEST))
    (folder / "node.c").write_text(PROBE)
    return build(folder)


@pytest.fixture(scope="module")
def running_total(tmp_path_factory):
    c_compiler()
    needs((INSTALLED / "nanoarrow/installed").exists(), "nanoarrow")
    return build(shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("c") / EXAMPLE.name), [INSTALLED / "nanoarrow"])


def output(run):
    return run.raise_for_status().output


def why(run):
    assert run.status == "failed"
    return run.error.message


def test_a_module_sends_what_it_received(step, wasm):
    assert output(step(wasm(module(ECHO)), "olá")) == "olá"


def test_without_the_extra_a_step_gives_the_command_that_installs_it_beside_levada(step, wasm, monkeypatch):
    package = wasm(module(ECHO))
    monkeypatch.setitem(sys.modules, "wasmtime", None)
    message = why(step(package))
    assert sys.executable in message
    assert '-m pip install "levada[wasm]"' in message


def test_each_step_starts_with_fresh_memory(step, wasm):
    count = "(i32.store8 (i32.const 0) (i32.add (i32.load8_u (i32.const 0)) (i32.const 1)))"
    send = "(call $send (i32.const 0) (i32.const 0) (i32.const 1))"
    package = wasm(module(count + send, more='(data (i32.const 0) "0")'))
    assert [output(step(package)), output(step(package))] == ["1", "1"]


def test_a_module_is_compiled_once_and_again_if_its_cache_is_spoilt(step, wasm, home):
    package = wasm(module(ECHO))
    output(step(package))
    [kept] = home.rglob("*.cwasm")
    first = kept.stat().st_ino
    output(step(package))
    assert kept.stat().st_ino == first
    kept.write_bytes(b"from another version")
    assert output(step(package)) == "hello"
    assert kept.stat().st_size > 1000


GROW = "(loop $more (br_if $more (i32.ge_s (memory.grow (i32.const 16)) (i32.const 0)))) unreachable"
FAILURES = {
    "trap": (module("unreachable"), "it trapped in event: wasm `unreachable`"),
    "division": (module("(drop (i32.div_u (i32.const 1) (i32.const 0)))"), "divide by zero"),
    "recursion": (module("(call $deeper)"), "in deeper: call stack exhausted"),
    "wild store": (module("(i32.store (i32.const -4) (i32.const 1))"), "out of bounds memory access"),
    "growth": (module(GROW), 'It had taken 31 MB; if it needs more than 32 MB of memory, raise "limits.memory_mb"'),
    "large at the start": (module(ECHO, pages=1000), 'raise "limits.memory_mb"'),
    "large table": (module(ECHO, more="(table 100000000 funcref)"), "table"),
    "send past the end": (module("(call $send (i32.const 0) (i32.const 65535) (i32.const 2))"), "outside its memory"),
    "send from below": (module("(call $send (i32.const 0) (i32.const -8) (i32.const 8))"), "outside its memory"),
    "negative size": (module("(call $log (i32.const 8) (i32.const -1))"), "outside its memory"),
    "print from outside": (
        module("(drop (call $write (i32.const 1) (i32.const 65532) (i32.const 1) (i32.const 0)))"),
        "outside its memory",
    ),
    "buffer outside": (module(ECHO, buffer="(i32.const 65535)"), "outside its memory"),
    "no buffer": (module(ECHO, buffer="(i32.const 0)"), "no room for"),
    "no such port": (module(ECHO.replace("i32.const 0", "i32.const -1")), "output -1"),
    "early send": (
        module(ECHO, more='(func (export "_initialize") (call $send (i32.const 0) (i32.const 0) (i32.const 0)))'),
        "only during an event",
    ),
    "not WebAssembly": (b"(module)", "node.wasm is not a WebAssembly module"),
    "cut short": (module(ECHO)[:60], "node.wasm is not a WebAssembly module"),
    "second memory": (module(ECHO, more="(memory 1)"), "multiple memories"),
    "no exports": (bytes(wasmtime.wat2wasm("(module)")), "must export its memory"),
    "wrong export": (module(ECHO, more='(func (export "_initialize") (param i32))'), "_initialize() -> ()"),
    "foreign import": (module(ECHO, imports='(import "env" "system" (func))'), "imports env.system"),
    "unknown import": (module(ECHO, imports='(import "levada" "fetch" (func))'), "levada::fetch"),
}


@pytest.mark.parametrize("case", FAILURES)
def test_a_faulty_module_fails_its_step_with_the_reason(step, wasm, case):
    code, reason = FAILURES[case]
    assert reason in why(step(wasm(code), limits={"memory_mb": 32}))


@pytest.mark.parametrize(
    "code",
    [module("(loop $on (br $on))"), module(ECHO, more="(func $spin (loop $on (br $on))) (start $spin)")],
    ids=["event", "start"],
)
def test_an_endless_loop_is_stopped_and_the_next_step_runs(step, wasm, code):
    run = step(wasm(code), limits={"seconds": 0.2})
    assert "node.wasm failed: it ran for more than 0.2 s" in why(run)
    assert run.error.code == "timeout"
    assert output(step(wasm(module(ECHO), "sound"))) == "hello"


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        ("sleep", "tried to sleep"),
        ("x", "exited with status 3"),
        ("memory", "ran out of memory"),
        ("descend", "out of bounds memory access"),
        ("fail", "node.wasm failed: no luck"),
    ],
)
def test_a_c_module_that_cannot_go_on_says_why(step, probe, action, reason):
    assert reason in why(step(probe, action, limits={"memory_mb": 32}))


@pytest.mark.parametrize("action", ["read", "write"])
def test_a_module_opens_no_file(step, probe, tmp_path, action):
    file = tmp_path / "private.txt"
    file.write_text("mine")
    assert output(step(probe, action, note=str(file))) == "refused"
    assert file.read_text() == "mine"


def test_a_module_has_no_environment_or_stdin(step, probe):
    assert output(step(probe, "environment")) == "nothing"


def test_what_a_module_prints_is_logged_by_line(step, probe):
    assert logged(step(probe, "log")) == ["one line", "2", "unended"]


def test_the_header_reads_ports_and_numbers(step, probe):
    assert output(step(probe, "ports", number=-(2**63))) == f"1 2 1 -1 {-(2**63)}"


def test_the_header_reads_any_text_in_a_group(step, probe):
    word = 'a "quoted" \\ ]}, \n\t\x01 é 😀'
    assert output(step(probe, "text", note='"pair": {"word": "decoy"}\\', pair={"word": word})) == word
    assert output(step(probe, "unicode")) == "é€😀"


def test_a_module_sees_the_settings_that_it_changed(step, probe):
    assert output(step(probe, "change")) == "changed"


@pytest.fixture
def total_of_file(running_total, tmp_path, run_flow):
    def run(table):
        pq.write_table(table, tmp_path / "rows.parquet")
        return run_flow(f"""
            packages: [{running_total}]
            steps:
              rows: {{type: file_reader, config: {{path: rows.parquet}}}}
              totals: {{type: running_total, from: rows, config: {{start: 5}}}}
            output: "{{{{ totals }}}}"
        """)

    return run


def test_the_example_keeps_its_total_from_batch_to_batch(total_of_file):
    count = 300_000
    totals = output(total_of_file(pa.table({"amount": range(count)}))).to_arrow()
    assert totals["total"].num_chunks > 1
    assert totals["total"].to_pylist() == [5 + n * (n + 1) // 2 for n in range(count)]


def test_the_example_gives_an_empty_table_its_column(total_of_file):
    totals = output(total_of_file(pa.table({"amount": pa.array([], pa.int64())}))).to_arrow()
    assert (totals.column_names, len(totals)) == (["amount", "total"], 0)


def test_the_example_passes_other_columns_unchanged(step, running_total):
    other = {"day": date(2027, 1, 4), "price": Decimal("1.10"), "raw": b"\0\xff", "tags": ["a"], "at": {"city": "Faro"}}
    rows = [other | {"amount": 1.5}, dict.fromkeys(other) | {"amount": None}, other | {"amount": 2.25}]
    assert output(step(running_total, rows)) == [
        row | {"total": total} for row, total in zip(rows, [1.5, 1.5, 3.75], strict=True)
    ]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([{"amount": 2**62}] * 2, "no longer fits in 64 bits at row 2"),
        ([{"cost": 1}], 'no column "amount"'),
        ([{"amount": 1, "total": 1}], 'a column "total" already'),
    ],
)
def test_the_example_refuses_what_it_cannot_add_up(step, running_total, rows, reason):
    assert reason in why(step(running_total, rows))
