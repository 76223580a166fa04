"""JavaScript modules, through the module interface."""

import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest

from levada.packages.batches import as_stream
from levada.packages.javascript_module import JavaScriptModule
from levada.packages.module import Event, Setup, Wire
from levada.problems import Failure

ONE = pa.record_batch({"n": [1]})


class Step:
    """The host of one module, which keeps what it is sent."""

    def __init__(self, folder, source, takes="arrow", gives="arrow", **limits):
        (folder / "node.js").write_text(source)
        self.sent, self.lines, self.changes = [], [], []
        setup = Setup(
            "javascript", folder, "node.js", "", (Wire("in", takes),), (Wire("rows", gives),), folder, **limits
        )
        self.module = JavaScriptModule(setup, self)
        self.module.handle(Event.SETTINGS, 0, b'{"size": 2}')

    def send(self, port, payload):
        self.sent.append(bytes(payload))

    def log(self, text):
        self.lines.append(text)

    def change_settings(self, changes):
        self.changes.append(json.loads(changes))

    def feed(self, *batches):
        self.module.handle(Event.INPUT, 0, bytes(as_stream(batches[0].schema)))
        for batch in batches:
            self.module.handle(Event.BATCH, 0, bytes(as_stream(batch)))
        self.module.handle(Event.END, 0, b"")
        self.module.handle(Event.FINISH, 0, b"")
        return self

    def table(self):
        return pa.concat_tables(pa.ipc.open_stream(payload).read_all() for payload in self.sent)


@pytest.fixture
def on_batch(tmp_path):
    return lambda body, **more: Step(tmp_path, f"function batch(node, port, data) {{\n{body}\n}}", **more)


TYPED = [
    (pa.int64(), [2**63 - 1, -(2**63), 1]),
    (pa.uint64(), [2**64 - 1]),
    (pa.int8(), [-3]),
    (pa.float64(), [2.0, 0.1, 1e300, float("inf")]),
    (pa.float32(), [0.1]),
    (pa.bool_(), [True]),
    (pa.null(), []),
    (pa.string(), ["\x01i5", "é😀\0"]),
    (pa.large_binary(), [b"\0\xff"]),
    (pa.decimal128(38, 10), [Decimal("1234567890123456789012345678.0123456789")]),
    (pa.decimal128(38, 0), [Decimal(10**37 + 1)]),
    (pa.date32(), [date(1, 1, 1), date(2027, 3, 1)]),
    (pa.time64("us"), [time(1, 2, 3, 4)]),
    (pa.time64("ns"), [1001, 2000]),
    (pa.timestamp("s"), [datetime(2027, 3, 1, 9)]),
    (pa.timestamp("us", "Europe/Lisbon"), [datetime(2027, 10, 31, hour, 30, 0, 7, UTC) for hour in (0, 1)]),
    (pa.timestamp("ns", "UTC"), [1_800_000_000_123_456_789, -1, 1000]),
    (pa.duration("us"), [timedelta(days=-2, microseconds=1)]),
    (pa.month_day_nano_interval(), [(1, -2, 3)]),
    (pa.uuid(), [UUID(int=7).bytes]),
    (pa.json_(), ['{"a":[1,"b"]}']),
    (pa.dictionary(pa.int8(), pa.string()), ["a", "b", "a"]),
    (pa.list_(pa.float32(), 2), [[0.5, 0.1]]),
    (pa.map_(pa.int64(), pa.string()), [[(1, "a")], []]),
    (pa.list_(pa.struct({"id": pa.int64(), "cost": pa.decimal128(5, 2)})), [[{"id": 2**60, "cost": Decimal(1)}, None]]),
]


@pytest.mark.parametrize("sent", ["data", "data.rows.map((row) => ({...row}))"])
@pytest.mark.parametrize(("kind", "values"), TYPED, ids=[str(kind) for kind, _ in TYPED])
def test_a_column_passes_through_exactly(on_batch, sent, kind, values):
    given = pa.record_batch({"value": pa.array([*values, None], kind)})

    assert on_batch(f"node.send(0, {sent})").feed(given).table() == pa.table(given)


def test_columns_keep_their_order_and_metadata_whatever_they_are_called(on_batch):
    names = ["b", "2027", "__proto__", "toJSON"]
    schema = pa.schema(pa.field(name, pa.int64(), metadata={"Unit": name}) for name in names)
    given = pa.record_batch([[1], [2], [3], [4]], schema=schema)

    assert on_batch("node.send(0, data)").feed(given).table().equals(pa.table(given), check_metadata=True)
    assert on_batch("node.send(0, data.rows)").feed(given).table() == pa.table(given)


def test_events_come_in_order_and_state_lasts_between_them(tmp_path):
    source = """
    export default {
      settings(node) { node.state.seen = [node.settings, node.inputs, node.outputs] },
      input(node, port, columns) { node.state.seen.push(port, columns) },
      async batch(node, port, data) { node.state.seen.push(await data.rows[0].n) },
      end(node, port) { node.state.seen.push(port) },
      finish(node) { node.send("rows", node.state.seen) },
    }"""

    step = Step(tmp_path, source, gives="json").feed(ONE, ONE)

    columns = [{"name": "n", "type": "int64", "metadata": {}}]
    assert json.loads(step.sent[0]) == [{"size": 2}, ["in"], ["rows"], "in", columns, 1, 1, "in"]


def test_a_module_logs_uses_utils_and_changes_its_settings(on_batch):
    body = "console.log(data.rows); node.log(node.utils.base64_encode('a')); node.changeSettings({size: 3})"

    step = on_batch(body).feed(ONE)

    assert (step.lines, step.changes) == (["[{n: 1}]", "YQ=="], [{"size": 3}])


@pytest.mark.parametrize(
    ("format", "payload"), [("json", b"[12345678901234567890123,2.0]"), ("text", "é".encode()), ("bytes", b"\xff")]
)
def test_values_text_and_bytes_pass_through(on_batch, format, payload):
    step = on_batch("node.send('out', data)", takes=format, gives=format)

    step.module.handle(Event.BATCH, 0, memoryview(payload))

    assert step.sent == [payload]


def test_values_that_no_longer_fit_their_column_get_a_type_that_holds_them(on_batch):
    assert on_batch("node.send(0, [{n: 0.5}])").feed(ONE).table().to_pylist() == [{"n": 0.5}]


@pytest.mark.parametrize(
    ("written", "value", "kind"),
    [
        ("double", "1", pa.float64()),
        ("decimal(9, 2)", "0.1", pa.decimal128(9, 2)),
        ("date32", "new Date('2027-03-01')", pa.date32()),
        ("timestamp[ms, tz=Europe/Lisbon]", "new Date(0)", pa.timestamp("ms", "Europe/Lisbon")),
        ("list<string>", "[]", pa.list_(pa.string())),
        ("json", "{}", pa.json_()),
    ],
)
def test_a_new_column_has_the_type_that_it_is_given(on_batch, written, value, kind):
    step = on_batch(f"node.send(0, {{columns: [{{name: 'x', type: '{written}'}}], rows: [{{x: {value}}}]}})")

    assert step.feed(ONE, ONE).table().schema.types == [kind]


def test_a_batch_with_no_rows_does_not_fix_an_unknown_type(on_batch):
    empty = "node.send(0, []); node.send(0, {columns: [{name: 'x'}], rows: []});"

    assert on_batch(empty).feed(ONE).table().column_names == ["x"]
    assert on_batch(empty + "node.send(0, [{x: 'a'}])").feed(ONE).table().to_pylist() == [{"x": "a"}]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("throw new Error('no stock')", "Error: no stock"),
        ("node.send('row', [])", 'no output "row"; did you mean "rows"?'),
        ("node.send(1, [])", 'no output "1"'),
        ("node.send(0, 5)", "takes a list of records"),
        ("node.send(0, {n: 5})", "takes a list of records"),
        ("node.send(0, [5])", "item 0 is"),
        ("node.send(0, [{f() {}}])", "is a function, which is not data"),
        ("node.send(0, {...data, rows: [{n: 1.5}]})", '"n" is of the type int64, but it is given 1.5'),
        ("node.send(0, {...data, rows: [{m: 1}]})", '"m", which is not among the columns'),
        ("node.send(0, {columns: [{name: 'n', type: 'big'}], rows: []})", '"big" is not a type'),
        ("node.send(0, {columns: [{name: 'n'}, {name: 'n'}], rows: []})", '2 columns are called "n"'),
        ("node.send(0, data); node.send(0, [{n: 'a'}])", "the first batch fixed that"),
        ("node.send(0, data); node.send(0, [{m: 1}])", '"m" was not a column of the first batch'),
        ("node.send(0, [{s: {a: 1}}]); node.send(0, [{s: {b: 1}}])", 'it is given the key "b"'),
        ("node.changeSettings([])", "must be an object"),
        ("for (const all = []; ; ) all.push('x'.repeat(1e6) + all.length, [...Array(1e4)])", '"limits.memory_mb"'),
    ],
)
def test_a_failure_names_the_file_the_line_and_the_cause(on_batch, body, message):
    with pytest.raises(Failure) as caught:
        on_batch(body, memory_mb=16).feed(ONE)

    assert caught.value.message.startswith("node.js failed at line 2 (")
    assert message in caught.value.message


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\nfunction batch( {]", "line 2 .*SyntaxError"),
        ("function run() {}", "defines none of the functions settings, input"),
        ("import * as os from 'os'; function batch() {}", "could not load module"),
        ("function settings() { return new Promise(() => {}) }", "nothing can settle"),
    ],
)
def test_a_module_that_cannot_start_says_why(tmp_path, source, message):
    with pytest.raises(Failure, match=message):
        Step(tmp_path, source)


def test_what_the_host_refuses_fails_the_step_though_the_module_catches_it(on_batch):
    step = on_batch("try { node.send(0, data) } catch {}")

    def refuse(port, payload):
        raise Failure("too much", "limit_exceeded")

    step.send = refuse
    with pytest.raises(Failure, match="too much"):
        step.feed(ONE)


def test_rows_that_have_passed_take_no_memory(on_batch):
    rows = pa.record_batch({"n": pa.array(range(30_000), pa.float64())})

    assert on_batch("node.send(0, data)", memory_mb=12).feed(rows, rows).table().num_rows == 60_000
