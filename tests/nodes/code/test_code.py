import json
import math
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

import levada

FAILED = "CODE_EXECUTION_FAILED"
LANGUAGES = ["javascript", "typescript", "python"]
EXACT = {
    "integers": [0, -(2**53) + 1, 2**53, -(10**40)],
    "floats": [2.0, -0.0, 0.1, 1e300, math.inf, math.nan],
    "decimals": [Decimal("19.90"), Decimal("1E+30"), Decimal("0." + "3" * 50)],
    "dates": [date(1, 1, 1), date(2026, 3, 29), time(9, 30, 0, 1), time(9, 30, tzinfo=UTC)],
    "times": [
        datetime(1969, 12, 31, 23, 59, 59, 999999),
        datetime(2026, 1, 2, 3, 4, 5, 6, UTC),
        datetime(2026, 1, 2, tzinfo=timezone(timedelta(hours=5, minutes=45))),
        datetime(2026, 10, 25, 1, 30, fold=1, tzinfo=ZoneInfo("Europe/Lisbon")),
    ],
    "bytes": [b"", bytes(range(256))],
    "texts": ["", "a\0b", "\x01i5", "\\u0001", "🌊"],
    "__proto__": {"__proto__": 2**70, "constructor": None, "toJSON": True},
}


def call(code, given=None, language="javascript", **settings):
    return levada.run_node("code", {"code": code, "language": language, **settings}, given)


def result(code, given=None, language="javascript", **settings):
    outcome = call(code, given, language, **settings)
    assert outcome.success, outcome.error
    return outcome.outputs["out"]


def failure(code, given=None, language="javascript", **settings):
    outcome = call(code, given, language, **settings)
    assert outcome.error_type == FAILED, outcome
    return outcome.error


def returning(expression, language="javascript"):
    if language == "python":
        return f"def run(inputs, utils):\n    return {expression}"
    return f"function run(inputs, utils) {{ return {expression} }}"


@pytest.mark.parametrize("language", LANGUAGES)
def test_values_pass_through_unchanged(language):
    assert repr(result(returning("inputs", language), EXACT, language)) == repr(EXACT)


def test_javascript_computes_with_exact_values():
    given = {"id": 2**63, "price": Decimal("1.50"), "at": datetime(2026, 5, 1, 12, 0, 0, 7), "raw": b"\1\2"}
    code = """function run({id, price, at, raw}) {
      const text = `${price} ${at}`
      at.setUTCHours(13)
      return [id + 1n, price * 2, text, at, raw.map((byte) => byte + 1), 2 ** 60]
    }"""

    assert repr(result(code, given)) == repr(
        [2**63 + 1, 3, "1.50 2026-05-01T12:00:00.000007", datetime(2026, 5, 1, 13, tzinfo=UTC), b"\2\3", 2.0**60]
    )


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("undefined", None),
        ("{a: undefined, b: [undefined, , 1]}", {"b": [None, None, 1]}),
        ("new Map([['__proto__', new Set([1, 1, 2])]])", {"__proto__": [1, 2]}),
        ("new (class { x = 1; y() {} })()", {"x": 1}),
        ("new (class { toJSON() { return 'own' } })()", "own"),
        ("((shared) => [shared, shared])({})", [{}, {}]),
    ],
)
def test_what_javascript_results_mean(expression, expected):
    assert result(returning(expression)) == expected


@pytest.mark.parametrize(
    ("language", "expression", "message"),
    [
        ("javascript", "{a: [() => 1]}", "result.a[0] is a function"),
        ("javascript", "((a) => a.self = a)({})", "result.self holds itself"),
        ("javascript", "new Map([[1, 2]])", "a key that is not text"),
        ("javascript", "[Promise.resolve(1)]", "result[0] is a promise"),
        ("javascript", "new Date('soon')", "not a valid Date"),
        ("javascript", "/a/", "RegExp"),
        ("javascript", "'🌊'[0]", "half of a character"),
        ("javascript", "Array(300).fill().reduce((inner) => [inner], 0)", "nested more than 200"),
        ("javascript", "JSON.stringify = () => '{', 1", "changed a built-in"),
        ("python", "{'a': [run]}", "result['a'][0] is of the type function"),
        ("python", "inputs.append(inputs) or inputs", "result[0] holds itself"),
        ("python", "{1: 2}", "not text"),
    ],
)
def test_a_result_that_is_not_data_is_named(language, expression, message):
    assert message in failure(returning(expression, language), [], language)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("javascript", "const run = async (n) => await Promise.resolve(n + 1) // end"),
        ("javascript", "export function run(n) { return n + 1 }"),
        ("javascript", "const one = await 1\nexport default (n) => n + one"),
        ("typescript", "namespace N { export enum E { A = 1 } }\nexport default (n: number): number => n + N.E.A"),
        ("python", "async def run(n):\n    return n + 1"),
        ("python", "from __future__ import annotations\ndef run() -> Later:\n    return 2"),
    ],
)
def test_the_ways_to_give_the_function(language, code):
    assert result(code, 1, language) == 2


@pytest.mark.parametrize("language", LANGUAGES)
def test_code_without_the_function_says_what_to_define(language):
    assert "must define run(inputs, utils)" in failure("1", None, language)


def test_python_may_take_a_built_in_name_for_its_own():
    assert result("id = type = list = 7\ndef run():\n    return {'ids': {id}}", None, "python") == {"ids": [7]}


def test_mappings_replace_the_input():
    assert result(returning("inputs"), {"n": 1}, field_mappings={"next": "{{ data.n + 1 }}"}) == {"next": 2}


def test_a_table_arrives_as_records(run_flow, tmp_path):
    (tmp_path / "in.csv").write_text("n\n1\n2\n")
    run = run_flow("""
        steps:
          read: {type: file_reader, config: {path: in.csv}}
          twice: {type: code, from: read, config: {code: "export default (rows) => rows.map((row) => row.n * 2)"}}
        output: "{{ twice }}"
    """)

    assert run.output == [2, 4]


@pytest.mark.parametrize(
    ("language", "code", "expected"),
    [
        ("javascript", "function run() {\n\n  null.x\n}", "line 3 (null.x): TypeError"),
        ("javascript", "async function run() {\n  await 1\n  throw new Error('no')\n}", "line 3 ("),
        ("javascript", "\nthrow new RangeError('early')", "line 2 ("),
        ("javascript", "function run() {\n  let = = 1\n}", "line 2 (let = = 1): SyntaxError"),
        ("javascript", "function run() {\n  return 1", "line 2 (return 1): SyntaxError"),
        ("javascript", "function run(_, utils) {\n  utils.sha256(5)\n}", "line 2 (utils.sha256(5)): Error: utils.sha2"),
        ("javascript", "function run() { throw {why: 'no'} }", '{why: "no"}'),
        ("typescript", "interface A {\n  a: 1\n}\nenum E { X }\n\nfunction run(a: A) {\n  a.a\n}", "line 7 (a.a)"),
        ("typescript", "function run(a: any) {\n  return Math.max(\n    1,\n    a.b,\n  )\n}", "line 4 (a.b,)"),
        ("typescript", "type A = 1\nlet a: = 1", "line 2 (let a: = 1): SyntaxError"),
        ("python", "def inner():\n    1 / 0\ndef run():\n    inner()", "line 2 (1 / 0): ZeroDivisionError"),
        ("python", "def run():\n    return (", "line 2 (return (): SyntaxError"),
        ("python", "def run(_, utils):\n    utils.sha256(5)", "line 2 (utils.sha256(5)): ValueError: utils.sha256"),
    ],
)
def test_a_failure_gives_the_users_line(language, code, expected):
    assert expected in failure(code, None, language)


def test_a_promise_that_never_settles_is_an_error():
    assert "nothing can settle" in failure(returning("new Promise(() => {})"))


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("javascript", "function run() { return Array.prototype.calls = ([].calls ?? 0) + 1 }"),
        ("python", "calls = []\ndef run():\n    calls.append(1)\n    return len(calls)"),
    ],
)
def test_each_call_has_a_fresh_state(language, code):
    assert [result(code, None, language) for _ in range(2)] == [1, 1]


def test_javascript_has_nothing_of_the_host(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    names = ["require", "process", "fetch", "std", "os", "$call"]

    assert result(returning("inputs.filter((name) => name in globalThis)"), names) == []
    assert result(returning("new Date(0).getHours()")) == 0
    assert "could not load module" in failure("import * as os from 'qjs:os'")


@pytest.mark.parametrize("expression", ["open(inputs).read()", "os.environ['PATH']", "utils._now", "utils.log('a')"])
def test_python_has_nothing_of_the_host(expression, tmp_path):
    (tmp_path / "own.txt").write_text("text")

    assert "line 3" in failure("import os\n" + returning(expression, "python"), str(tmp_path / "own.txt"), "python")


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("javascript", "function run() { while (true) try { while (true); } catch {} }"),
        ("javascript", "async function run() { while (true) await 1 }"),
        ("javascript", returning("/(a+)+$/.test('a'.repeat(60) + '!')")),
        ("python", "def run():\n    while True:\n        pass"),
    ],
)
def test_the_time_limit_stops_a_runaway(language, code):
    assert call(code, None, language, time_limit="100ms").error_type == "timeout"
    assert result(returning("1", language), None, language) == 1


@pytest.mark.parametrize(
    ("language", "code", "message"),
    [
        ("javascript", "function run() { const all = []; while (true) all.push(Array(1e5).fill(0)) }", "16 MB of mem"),
        ("javascript", "let all; function run() { while (true) all = {all} }", "16 MB of memory"),
        ("javascript", returning("run()"), "call stack"),
        ("javascript", returning("'a'.repeat(2e6)"), "larger than 1 MB"),
        ("python", "def run():\n    all = []\n    while True:\n        all.append([0] * 10**5)", "16 MB of memory"),
        ("python", returning("run(0, 0)", "python"), "RecursionError"),
        ("python", returning("['a' * 1000] * 2000", "python"), "larger than 1 MB"),
    ],
)
def test_a_limit_fails_the_step_alone(language, code, message):
    assert message in failure(code, None, language, memory_limit_mb=16, output_limit_mb=1)
    assert result(returning("1", language), None, language) == 1


@pytest.mark.parametrize("language", LANGUAGES)
def test_utils_are_the_same_in_every_language(language):
    calls = """[
        utils.md5("a"), utils.base64_bytes("AQI="), utils.date_add(utils.date(2026, 1, 31), 1, "month"),
        utils.date_add(utils.datetime(2026, 3, 28, 9, 0, {"zone": "Europe/Lisbon"}), 1), utils.sum([0.1, 0.2]),
        utils.group_by(inputs, "k"), utils.chunk([1, 2, 3], 2), utils.uuid() != utils.uuid(),
    ]"""
    rows = [{"k": "a"}, {"k": None}, {"k": "a", "n": 2**60}]

    assert repr(result(returning(calls, language), rows, language)) == repr(
        [
            "0cc175b9c0f1b6a831c399e269772661",
            b"\1\2",
            date(2026, 2, 28),
            datetime(2026, 3, 29, 9, tzinfo=ZoneInfo("Europe/Lisbon")),
            0.3,
            {"a": [rows[0], rows[2]], "null": [rows[1]]},
            [[1, 2], [3]],
            True,
        ]
    )


@pytest.mark.parametrize("language", ["javascript", "python"])
@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("utils.groupBy([], 'a')", 'did you mean "group_by"'),
        ("utils.chunk([])", "write chunk(items, size)"),
        ("utils.group_by([{'name': 1}], 'nane')", 'did you mean "name"'),
        ("utils.secret('A')", 'utils has no "secret"'),
    ],
)
def test_a_wrong_use_of_utils_says_what_to_write(language, expression, message):
    assert message in failure(returning(expression, language), None, language)


@pytest.fixture
def logged(write_flow, cli):
    def run(code, language, **settings):
        config = {"code": code, "language": language, **settings}
        flow = write_flow(json.dumps({"steps": {"talk": {"type": "code", "config": config}}}), "flow.json")
        return cli("runs", "show", levada.load(flow).run().id).stdout

    return run


@pytest.mark.parametrize(
    ("language", "code", "line"),
    [
        ("javascript", "function run() { console.warn('seen', {n: [1n, 'a']}); for (;;); }", 'seen {n: [1, "a"]}'),
        ("python", "def run():\n    print('seen', [1])\n    while True: pass", "seen [1]"),
    ],
)
def test_prints_are_logged_even_when_time_runs_out(logged, language, code, line):
    assert line in logged(code, language, time_limit=1)


def test_the_log_is_cut_with_a_note(logged):
    shown = logged("function run() { for (let n = 0; n < 3; n++) console.log('ab'.repeat(4e5)) }", "javascript")

    assert shown.count("The rest is not logged") == 1
    assert shown.count("ab") < 501_000


def with_failing_save(body):
    save = "async function save(n) { await n; throw new Error(`no ${n}`) }"
    return f"{save}\nasync function run() {{ {body}; return 1 }}"


@pytest.mark.parametrize(
    "body",
    [
        "[7, 8].forEach(async (n) => { await save(n) })",
        "new Set([7]).forEach((n) => save(n))",
        "[7].map(async (n) => save(n))",
        "Promise.all([7].map((n) => save(n)))",
        "save(7).then(() => 2)",
    ],
)
def test_a_rejection_that_nothing_handles_fails_the_step(body):
    message = failure(with_failing_save(body))

    assert "no 7" in message
    assert "line 1" in message


@pytest.mark.parametrize(
    "body",
    [
        "await Promise.allSettled([7, 8].map(save))",
        "try { await Promise.all([7, 8].map(save)) } catch {}",
        "[7].forEach((n) => save(n).then(() => 2).catch(() => 3))",
        "let kept; [7].forEach((n) => kept = save(n)); for (let n = 9; n--; ) await n; try { await kept } catch {}",
        "const kept = save(7); kept.catch(() => 2); [7].forEach(() => kept)",
    ],
)
def test_a_rejection_that_is_handled_does_not_fail_the_step(body):
    assert result(with_failing_save(body)) == 1
