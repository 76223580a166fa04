import json
from datetime import date
from decimal import Decimal

import pytest

from levada.data.formats import json_text
from levada.data.formats.options import ReadOptions, WriteOptions
from levada.data.formats.registry import FORMATS
from levada.data.table import Table
from levada.data.values import from_json
from levada.problems import Failure

USUAL = '{"n": 1, "x": 0.5, "s": "2026-03-01", "o": {"l": [1]}, "z": null}'


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that a short file is many pieces."""
    monkeypatch.setattr(json_text, "BLOCK_BYTES", 200)


@pytest.fixture
def read(tmp_path):
    def read(name, text, **options):
        path = tmp_path / f"a.{name}"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return FORMATS[name].read([path], ReadOptions(**options))

    return read


def test_a_document_keeps_its_digits_and_drops_its_bom(read):
    document = read("json", '\ufeff{"id": 123456789012345678901234567890, "x": 0.1234567890123456789}')
    assert document == {"id": 123456789012345678901234567890, "x": Decimal("0.1234567890123456789")}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_then_read(read, encoding):
    text = '{"city": "Évora"}\n'.encode(encoding)
    with pytest.raises(Failure, match=r'line 1: the bytes are not utf-8 text; set "encoding"'):
        read("jsonl", text)
    assert read("jsonl", text, encoding=encoding) == [{"city": "Évora"}]


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("json", '{\n  "é": oops}', {}, "line 2, column 8: not valid JSON"),
        ("json", '{"a":\n [1, 2\n', {}, "line 2, column 7: not valid JSON"),
        ("json", " \n", {}, "is empty"),
        (
            "json",
            '{"a": {"b": 1}, "b": "\\"",\n "\\u0061": 2}',
            {},
            'line 2, column 2: the key "a" is in this object twice',
        ),
        ("json", "[" * 100_000, {}, "nested too deeply"),
        ("json", "{}", {"types": "text"}, '"types" cannot apply to a .json file'),
        ("jsonl", f"{USUAL}\n" * 50 + '{"n": ?}\n', {}, "line 51, column 7: not valid JSON"),
        ("jsonl", f"{USUAL}\n" * 50 + '{"x": NaN}\n', {}, "line 51, column 7: not valid JSON"),
        ("jsonl", f"{USUAL}\n" * 50 + '{"n": 1', {}, "line 51, column 8: not valid JSON"),
        ("jsonl", f"{USUAL}\n" * 50 + "null\n", {}, "line 51, column 1: each line must be an object"),
        ("jsonl", f"{USUAL}\n" * 50 + '{"n": 1, "n": 2}\n', {}, 'line 51, column 10: the key "n"'),
        ("jsonl", '{"a": 1}, {"a": [{}\n{}]}\n', {}, "line 1, column 10: not valid JSON"),
        ("jsonl", f"[{USUAL}]\n", {}, 'set "file_format: json"'),
        ("json", "[" + f"{USUAL},\n" * 50 + '{"n": ?}]', {"as_table": True}, "line 51, column 7: not valid JSON"),
        ("json", "[" + f"{USUAL},\n" * 50 + "7]", {"as_table": True}, "item 50 is a number 7"),
        ("json", "[" + f"{USUAL},\n" * 50 + "{}", {"as_table": True}, "line 51, column 3: not valid JSON"),
    ],
    ids=lambda part: str(part)[-30:],
)
def test_a_fault_is_placed(read, name, text, options, message):
    with pytest.raises(Failure, match=message):
        read(name, text, **options)


def test_a_document_past_the_limit_points_to_as_table(read, monkeypatch):
    monkeypatch.setattr(json_text, "MAX_DOCUMENT_BYTES", 1000)
    text = f"[{','.join([USUAL] * 100)}]"
    with pytest.raises(Failure, match="as_table") as refusal:
        read("json", text)
    assert refusal.value.code == "limit_exceeded"
    assert len(read("json", text, as_table=True)) == 100


@pytest.mark.parametrize("name", ["jsonl", "json"])
@pytest.mark.parametrize(
    "odd",
    [
        '{"late": "key"}',
        '{"o": {"late": true}}',
        '{"n": 2.75}',
        '{"n": "X9"}',
        '{"n": 9007199254740993}',
        '{"n": 123456789012345678901234567890}',
        '{"x": 9007199254740993}',
        '{"x": 0.14285714285714285}',
        '{"x": 0.12345678901234567890123}',
        '{"x": 1e-400}',
        '{"x": 1e400}',
        '{"s": 7}',
        '{"s": "\\"}, {\\\\"}',
        '{"z": [{"a": 1}, {"a": 2}]}',
        '{"N": 2}',
    ],
)
def test_a_file_gives_the_table_of_its_list(read, name, odd):
    lines = [USUAL] * 20 + [odd] + [USUAL] * 20
    array = f"[{' , '.join(lines)}]"
    table = read(name, array if name == "json" else "\n".join(lines), as_table=True)
    expected = Table.from_records(from_json(array))
    assert (table.columns, table.load()) == (expected.columns, expected.load())


def test_an_integer_read_early_is_not_rounded_by_a_late_fraction(read):
    table = read("jsonl", '{"n": 1}\n' * 50 + '{"n": 9007199254740993}\n' + '{"n": 1}\n' * 50 + '{"n": 0.5}\n')
    assert table[50] == {"n": 9007199254740993}


def test_an_indented_array_of_nested_objects_streams(read):
    rows = [{"id": number, "parts": [{"n": 1}, {"n": 2}] * number} for number in range(1, 20)]
    assert read("json", json.dumps(rows, indent=2), as_table=True) == rows


@pytest.mark.parametrize(
    ("name", "text", "rows"),
    [
        ("jsonl", "", []),
        ("jsonl", "{}\n{}\n", [{}, {}]),
        ("jsonl", '\ufeff{"a": 1}\r\n\r\n {"a": 2}', [{"a": 1}, {"a": 2}]),
        ("json", "[]", []),
        ("json", '{"a": 1}', [{"a": 1}]),
    ],
)
def test_small_and_untidy_files(read, name, text, rows):
    assert read(name, text, as_table=True).load() == rows


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("json", [], "[]\n"),
        ("json", None, "null\n"),
        ("json", [1, "a"], '[\n1,\n"a"\n]\n'),
        ("json", {"at": date(2026, 3, 1), "b": b"hi", "x": float("nan")}, '{"at":"2026-03-01","b":"aGk=","x":null}\n'),
        ("jsonl", [{"a": 1}, {"a": 1.0, "b": Decimal("0.10")}], '{"a":1}\n{"a":1.0,"b":0.10}\n'),
        ("jsonl", {"a": 1}, '{"a":1}\n'),
    ],
)
def test_any_value_is_written(name, value, text, tmp_path):
    FORMATS[name].write(value, tmp_path / "a", WriteOptions())
    assert (tmp_path / "a").read_text() == text
