import gzip
from decimal import Decimal

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from levada.data.formats import compression
from levada.data.formats.files import File, parse, read_files, write_file
from levada.data.formats.options import ReadOptions, WriteOptions
from levada.data.formats.registry import FORMATS
from levada.problems import Failure

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
WORDS = st.text("aé😀 ,;\t\"'\n<&#:", max_size=5).map("x{}x".format)
CELLS = st.fixed_dictionaries({"id": st.integers(-(10**12), 10**12), "name": WORDS, "open": st.booleans()})
ROWS = st.lists(CELLS, min_size=1, max_size=5)
DATA = {
    "text": st.text().filter(lambda text: not text.startswith("\ufeff")),
    "bytes": st.binary(),
    "xml": st.fixed_dictionaries({"order": st.fixed_dictionaries({"name": WORDS})}),
}
TRAPS = ["NO", "y", "On", "null", "~", "", "1e3", "0o7", "1_000", "12:30", "2026-01-02", "<<", "=", ".inf", "a: b"]
YAML_TEXT = st.sampled_from(TRAPS) | st.text("aé😀 \t\n\r\x85\u2028\ufeff\0#:-'\"\\", max_size=6) | st.text(max_size=4)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | YAML_TEXT,
    lambda values: st.lists(values, max_size=3) | st.dictionaries(YAML_TEXT, values, max_size=3),
    max_leaves=6,
)


def written(path, data, **options):
    file = File(str(path), path)
    write_file(data, file, WriteOptions(**options))
    return file


@pytest.mark.parametrize(("ending", "magic"), [("", b""), (".gz", b"\x1f\x8b"), (".zst", b"\x28\xb5")])
@pytest.mark.parametrize("name", FORMATS)
@settings(seeded, max_examples=8)
@given(data=st.data())
def test_every_format_gives_back_what_it_was_given(name, ending, magic, data, tmp_path):
    value = data.draw(DATA.get(name, ROWS))
    file = written(tmp_path / f"a{FORMATS[name].extensions[0]}{ending}", value)
    assert file.path.read_bytes().startswith(magic)
    assert read_files([file], ReadOptions()) == value


@pytest.mark.parametrize("count", [10, 60_000])
@pytest.mark.parametrize("lost", [1, 8, 0.5, 1.0])
@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zst", "a.jsonl.gz", "a.jsonl.zst"])
def test_an_archive_that_is_cut_short_is_an_error(name, lost, count, tmp_path):
    file = written(tmp_path / name, [{"n": n * n} for n in range(count)])
    whole = file.path.read_bytes()
    file.path.write_bytes(whole[: -lost if isinstance(lost, int) else -int(lost * len(whole))])
    with pytest.raises(Failure, match=name):
        read_files([file], ReadOptions()).compute()


def test_an_archive_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(compression, "FREE_BYTES", 2**20)
    with pytest.raises(Failure, match="the input unpacks to more than 1 MB and 500 times"):
        parse(gzip.compress(bytes(2**22)), ReadOptions(file_format="bytes", compression="gzip"))


def test_an_archive_can_be_passed_on_as_it_is(tmp_path):
    packed = gzip.compress(b"a")
    file = written(tmp_path / "a.gz", packed, file_format="bytes", compression="none")
    assert file.path.read_bytes() == read_files([file], ReadOptions(file_format="bytes", compression="none")) == packed


@settings(seeded, max_examples=300)
@given(value=VALUES)
def test_yaml_means_the_same_under_both_versions(value, tmp_path):
    file = written(tmp_path / "a.yaml", value)
    assert repr(read_files([file], ReadOptions())) == repr(yaml.safe_load(file.path.read_bytes())) == repr(value)


def test_yaml_keeps_every_digit_of_a_decimal(tmp_path):
    value = [Decimal("0.12345678901234567890123")]
    assert read_files([written(tmp_path / "a.yaml", value)], ReadOptions()) == value


def test_several_yaml_documents_are_a_list_if_asked():
    assert parse("a: 1\n---\nb: 2", ReadOptions(file_format="yaml", all_documents=True)) == [{"a": 1}, {"b": 2}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\n---\nb: 2", 'has 2 documents; set "all_documents: true"'),
        ("a: 1\na: 2", 'line 2, column 1: the key "a" is already given on line 1'),
        ("a: [1\nb: 2", "the input, line 2"),
        ("a: !!python/name:os.system", "is not supported"),
    ],
)
def test_faulty_yaml_says_where(text, message):
    with pytest.raises(Failure, match=message):
        parse(text, ReadOptions(file_format="yaml"))


@pytest.mark.parametrize(("name", "data"), [("a.txt", [{"a": 1, "b": 2}]), ("a.txt", b"a"), ("a.bin", [b"a"])])
def test_text_and_bytes_refuse_what_they_cannot_show(name, data, tmp_path):
    with pytest.raises(Failure, match=r"cannot show|must be bytes or text"):
        written(tmp_path / name, data)
