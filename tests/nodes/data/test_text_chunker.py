from itertools import pairwise

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from levada.data.table import Table
from levada.nodes.data.text_chunker import TextChunker

STRATEGIES = ["fixed_size", "sentence", "paragraph", "recursive"]
TEXTS = st.lists(st.sampled_from(["a", "word", "😀", " ", "   ", ". ", "。", "\n", "\r\n\r\n", "\xa0"]), max_size=40)


def texts(text, strategy, size, overlap=0):
    return [row["text"] for row in TextChunker(strategy=strategy, chunk_size=size, chunk_overlap=overlap).run(text)]


@settings(derandomize=True, max_examples=600, deadline=None, database=None)
@given(TEXTS.map("".join), st.sampled_from(STRATEGIES), st.integers(1, 20), st.integers(0, 19))
def test_chunks_are_ordered_slices_that_lose_only_white_space(text, strategy, size, overlap):
    overlap %= size
    chunks = TextChunker(strategy=strategy, chunk_size=size, chunk_overlap=overlap).run(text)
    for index, chunk in enumerate(chunks):
        assert (chunk["text"], chunk["index"]) == (text[chunk["start"] : chunk["end"]], index)
        assert chunk["text"].strip()
        assert len(chunk["text"]) <= size
    for one, other in pairwise(chunks):
        assert max(one["start"] + 1, one["end"] - overlap) <= other["start"]
        assert one["end"] < other["end"]
    covered = {at for chunk in chunks for at in range(chunk["start"], chunk["end"])}
    assert all(letter.isspace() for at, letter in enumerate(text) if at not in covered)


@pytest.mark.parametrize(
    ("text", "strategy", "size", "overlap", "chunks"),
    [
        ("abcdefg", "fixed_size", 4, 1, ["abcd", "defg"]),
        ("Pi is 3.14. Yes! Is it? No.", "sentence", 16, 6, ["Pi is 3.14. Yes!", "Yes! Is it? No."]),
        ("Go. Up. A longer one.", "sentence", 13, 6, ["Go. Up.", "A longer one."]),
        ("水が来た。田が潤う。", "sentence", 7, 0, ["水が来た。", "田が潤う。"]),
        ("a. b\r\n\r\nc. d\ne", "paragraph", 11, 0, ["a. b", "c. d\ne"]),
        ("a b\nc. d e f", "recursive", 9, 0, ["a b", "c. d e f"]),
        ("one two three four", "recursive", 13, 6, ["one two three", "three four"]),
        ("abcdefg", "recursive", 4, 1, ["abcd", "defg"]),
    ],
)
def test_each_strategy_cuts_where_it_says(text, strategy, size, overlap, chunks):
    assert texts(text, strategy, size, overlap) == chunks


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    for _ in range(10):
        rows = draws.rows(text=draws.choice(["text", "text", "text", "mixed", "null"]), other=draws.kind())
        assert_kinds_agree("text_chunker", {"strategy": draws.choice(STRATEGIES), "chunk_size": 2}, rows)


def test_the_other_columns_of_a_table_keep_their_types(out_of, tagged):
    rows = pa.table(tagged).append_column("text", pa.array(["a b", "c"]))
    chunks = pa.table(out_of("text_chunker", {"chunk_size": 1}, Table.from_arrow(rows)))
    assert chunks.select(rows.schema.names).schema.equals(rows.schema, check_metadata=True)
    assert chunks["n"].to_pylist() == [2, 2, 1]


@pytest.mark.parametrize(
    ("row", "said"),
    [({"txt": "a"}, 'did you mean "txt"'), ({"text": 5}, "row 1 has a number 5"), ({"text": "a", "end": 1}, "rename")],
)
def test_rows_that_cannot_be_split_are_refused(error_of, kind, row, said):
    assert said in error_of("text_chunker", {}, kind([row]))


def test_the_overlap_must_be_smaller_than_the_size():
    with pytest.raises(ValueError, match="smaller"):
        TextChunker(chunk_size=5, chunk_overlap=5)
