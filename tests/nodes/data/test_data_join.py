from decimal import Decimal

import pytest

from levada.data.table import Table

LEFT = [{"id": 1, "v": "a"}, {"id": 2, "v": "b"}, {"id": None, "v": "c"}]
RIGHT = [{"id": 1, "v": "x"}, {"id": 1, "v": "y"}, {"id": 3, "v": "z"}, {"id": None, "v": "n"}]
ON_ID = {"left_key": "id", "right_key": "id"}
PAIRS = {(1, "a", "x"), (1, "a", "y")}
LEFT_ONLY = {(2, "b", None), (None, "c", None)}
RIGHT_ONLY = {(3, None, "z"), (None, None, "n")}


def cells(rows):
    found = [tuple(row.values()) for row in rows]
    assert len(set(found)) == len(found)
    return set(found)


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    numbers = ["integer", "float", "decimal"]
    for _ in range(25):
        alike = draws.kind()
        key_kinds = draws.choice([[alike, alike], draws.choices(numbers, k=2), [alike, draws.kind()]])
        keys = draws.choice([(["k"], ["k"]), (["k", "j"], ["k", "j"]), (["j"], ["i"])])
        config = {
            "left_key": keys[0],
            "right_key": keys[1],
            "join_type": draws.choice(["inner", "left", "right", "outer", "semi", "anti"]),
            "conflict_resolution": draws.choice(["suffix", "prefer_left", "prefer_right"]),
        }
        left = draws.rows(k=key_kinds[0], j="boolean", v="text")
        right = draws.rows(k=key_kinds[1], j="boolean", i="boolean", v=draws.choice(["text", "integer", "null"]))
        if key_kinds[0] != key_kinds[1] and ("float" in key_kinds or "k" not in keys[0]):
            # Merged into one column of mixed types, NaN and dates would be what JSON makes of them.
            config |= {"conflict_resolution": "suffix", "join_type": config["join_type"].replace("outer", "left")}
        assert_kinds_agree("data_join", config, ordered=False, left=left, right=right)


@pytest.mark.parametrize(
    ("join_type", "expected"),
    [
        ("inner", PAIRS),
        ("left", PAIRS | LEFT_ONLY),
        ("right", PAIRS | RIGHT_ONLY),
        ("outer", PAIRS | LEFT_ONLY | RIGHT_ONLY),
        ("semi", {(1, "a")}),
        ("anti", {(2, "b"), (None, "c")}),
    ],
)
def test_each_join_type_gives_its_rows(out_of, kind, join_type, expected):
    assert cells(out_of("data_join", ON_ID | {"join_type": join_type}, left=kind(LEFT), right=kind(RIGHT))) == expected


@pytest.mark.parametrize(("resolution", "paired"), [("prefer_left", None), ("prefer_right", "x")])
def test_a_preference_yields_only_where_the_row_lacks_that_side(out_of, kind, resolution, paired):
    left, right = [{"id": 1, "v": None}, {"id": 2, "v": "b"}], [{"id": 1, "v": "x"}, {"id": 3, "v": "z"}]
    config = ON_ID | {"join_type": "outer", "conflict_resolution": resolution}
    assert cells(out_of("data_join", config, left=kind(left), right=kind(right))) == {(1, paired), (2, "b"), (3, "z")}


def test_a_suffix_that_is_taken_loses_no_column(out_of, kind):
    left, right = [{"id": 1, "v": 1, "v_right": 2}], [{"id": 1, "v": 3, "v_right": 4}]
    assert out_of("data_join", ON_ID, left=kind(left), right=kind(right)) == [
        {"id": 1, "v": 1, "v_right": 2, "v_right_right": 3, "v_right_right_right": 4}
    ]


def test_all_keys_must_match(out_of, kind):
    left, right = [{"a": 1, "b": "x"}, {"a": 1, "b": "y"}], [{"a": 1, "c": "y"}, {"a": 2, "c": "x"}]
    config = {"left_key": "a, b", "right_key": ["a", "c"]}
    assert out_of("data_join", config, left=kind(left), right=kind(right)) == [{"a": 1, "b": "y", "c": "y"}]


@pytest.mark.parametrize(
    ("left", "right", "count"),
    [(1, 1.0, 1), (0.1, Decimal("0.10"), 1), (2**53 + 1, 2.0**53, 0), (1.5, 2, 0), (0.104, Decimal("0.10"), 0)],
)
def test_numbers_match_by_their_exact_value(out_of, kind, left, right, count):
    assert len(out_of("data_join", ON_ID, left=kind([{"id": left}]), right=kind([{"id": right}]))) == count


@pytest.mark.parametrize("other", ["1", True])
def test_keys_of_different_types_are_refused(error_of, kind, other):
    config = {"left_key": "buyer", "right_key": "id"}
    error = error_of("data_join", config, left=kind([{"buyer": 1}]), right=kind([{"id": other}]))
    assert 'the left key "buyer" is a number and the right key "id" is' in error


def test_a_misspelt_key_suggests_the_nearest(error_of, kind):
    config = {"left_key": "id", "right_key": "idd"}
    assert 'did you mean "id"?' in error_of("data_join", config, left=kind(LEFT), right=kind(RIGHT))


def test_unequal_numbers_of_keys_are_refused(error_of):
    assert "as many names" in error_of("data_join", {"left_key": "id, v", "right_key": "id"}, left=LEFT, right=RIGHT)


@pytest.mark.parametrize("right", [[], [{"n": 2}]])
def test_a_table_joined_with_a_list_keeps_its_columns(out_of, tagged, right):
    joined = out_of("data_join", {"left_key": "n", "right_key": "n", "join_type": "left"}, left=tagged, right=right)
    assert isinstance(joined, Table)
    assert (joined.columns, len(joined)) == (tagged.columns, 2)


def test_keys_are_judged_by_the_type_that_the_whole_file_gives_them(run_flow, tmp_path):
    (tmp_path / "stock.csv").write_text("code,n\n" + "5,1\n" * 100_000 + "B7,2\n")
    run = run_flow(
        """
        steps:
          stock: {type: file_reader, config: {path: stock.csv}}
          wanted:
            type: data_join
            from: {left: stock, right: trigger}
            config: {left_key: code, right_key: code, join_type: semi}
        output: "{{ wanted }}"
        """,
        [{"code": "B7"}],
    )
    assert run.output == [{"code": "B7", "n": 2}]
