from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from levada.data.table import Table

RULES = [
    *({"action": name} for name in ["lowercase", "uppercase", "title_case", "trim", "collapse_spaces"]),
    *({"action": f"to_{name}"} for name in ["text", "text", "number", "number", "boolean", "date", "datetime"]),
    {"action": "replace", "old": "1", "new": "0"},
    {"action": "regex_replace", "pattern": r"\D"},
    {"action": "pad_zeros", "width": 3},
    {"action": "fill_null", "value": "1"},
    {"action": "null_if", "values": [1, "a"]},
    {"action": "round", "digits": 1},
]


def rules(*settings, field="v"):
    return {"rules": [{"field": field, **each} for each in settings]}


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    for _ in range(40):
        config = {"rules": [{"field": name, **draws.choice(RULES)} for name in draws.sample("ab", draws.randint(1, 2))]}
        kinds = [draws.choice([draws.kind(), "text"]) for _ in "ab"]
        if any(rule["action"] == "fill_null" for rule in config["rules"]):
            # Among text, a table holds dates as text.
            kinds = [kind.replace("date", "text").replace("time", "text") for kind in kinds]
        assert_kinds_agree("data_normalizer", config, draws.rows(a=kinds[0], b=kinds[1]))


@pytest.mark.parametrize(
    ("rule", "given", "wanted"),
    [
        ({"action": "uppercase"}, ["straße"], ["STRASSE"]),
        ({"action": "title_case"}, ["ana-MARIA sá"], ["Ana-Maria Sá"]),
        ({"action": "trim"}, ["\xa0a b\n"], ["a b"]),
        ({"action": "trim", "characters": "#"}, ["# a#"], [" a"]),
        ({"action": "collapse_spaces"}, [" a \t\xa0b\nc "], ["a b c"]),
        ({"action": "replace", "old": "'", "new": "{x}"}, ["it's"], ["it{x}s"]),
        ({"action": "regex_replace", "pattern": r"(\d)-", "replacement": r"\1"}, ["1-2-a-"], ["12a-"]),
        ({"action": "pad_zeros", "width": 5}, [420], ["00420"]),
        ({"action": "null_if", "values": ["n/a"]}, ["n/a", ""], [None, ""]),
        ({"action": "round", "digits": 1}, [1.26], [1.3]),
        ({"action": "to_text"}, [True], ["true"]),
        ({"action": "to_boolean"}, [" Yes", "0", ""], [True, False, None]),
        ({"action": "to_number"}, ["+7", " 007 ", " "], [7, 7, None]),
        ({"action": "to_number"}, [".5", "2.", "-1.25"], [0.5, 2.0, -1.25]),
        ({"action": "to_number"}, ["1e3"], [1000.0]),
        ({"action": "to_number"}, ["9007199254740993"], [9007199254740993]),
        ({"action": "to_number"}, ["0.12345678901234567891"], [Decimal("0.12345678901234567891")]),
        ({"action": "to_number", "thousands": ","}, ["1,234", "12,34,567"], [1234, 1234567]),
        ({"action": "to_number", "decimal": ",", "thousands": " "}, ["1\xa0234,5"], [1234.5]),
        ({"action": "to_date"}, ["2026-03-04"], [date(2026, 3, 4)]),
        ({"action": "to_date", "format": "%d/%m/%Y"}, ["03/04/2026"], [date(2026, 4, 3)]),
        ({"action": "to_datetime"}, ["2026-03-04T10:00+01:00"], [datetime(2026, 3, 4, 9, tzinfo=UTC)]),
        (
            {"action": "to_datetime", "format": "%d.%m.%Y %Hh", "zone": "Europe/Lisbon"},
            ["1.7.2026 9h"],
            [datetime(2026, 7, 1, 8, tzinfo=UTC)],
        ),
    ],
)
def test_each_action_changes_values_and_leaves_null(out_of, kind, rule, given, wanted):
    out = out_of("data_normalizer", rules(rule), kind([{"v": value} for value in [*given, None]]))
    assert [(row["v"], type(row["v"])) for row in out] == [(value, type(value)) for value in [*wanted, None]]


def test_a_fields_rules_apply_in_order(out_of, kind):
    config = rules(
        {"action": "replace", "old": "€"},
        {"action": "to_number"},
        {"action": "fill_null", "value": 0},
        {"action": "to_boolean"},
        {"action": "to_text"},
        {"action": "uppercase"},
    )
    assert list(out_of("data_normalizer", config, kind([{"v": "1 €"}, {"v": "€"}]))) == [{"v": "TRUE"}, {"v": "FALSE"}]


def test_absent_fields_stay_absent_and_the_input_unchanged(out_of):
    rows = [{"v": "A"}, {"n": 1}]
    assert out_of("data_normalizer", rules({"action": "lowercase"}), rows) == [{"v": "a"}, {"n": 1}]
    assert rows == [{"v": "A"}, {"n": 1}]


@pytest.mark.parametrize("value", ["PT", ["PT"]])
def test_fill_null_adds_a_field_that_no_row_has(out_of, kind, value):
    out = out_of("data_normalizer", rules({"action": "fill_null", "value": value}), kind([{"n": 1}]))
    assert list(out) == [{"n": 1, "v": value}]


@pytest.mark.parametrize(
    ("rule", "good", "bad", "shown"),
    [
        ({"action": "to_number"}, "1", "1,5", 'text "1,5"'),
        ({"action": "to_number", "thousands": ","}, "1", "1,5", 'text "1,5"'),
        ({"action": "to_number", "decimal": ","}, "1", "1.5", 'text "1.5"'),
        ({"action": "to_boolean"}, "no", "maybe", 'text "maybe"'),
        ({"action": "to_boolean"}, 1, 2, "a number 2"),
        ({"action": "to_date"}, "2026-02-28", "2026-02-30", 'text "2026-02-30"'),
        ({"action": "to_date", "format": "%d/%m/%Y"}, "1/2/2026", "1/13/2026", 'text "1/13/2026"'),
        ({"action": "lowercase"}, None, 5, "a number 5"),
    ],
)
def test_a_rule_that_cannot_apply_names_field_row_and_value(error_of, kind, rule, good, bad, shown):
    error = error_of("data_normalizer", rules(rule), kind([{"v": good}, {"v": bad}]))
    assert f'cannot apply {rule["action"]} to "v": row 2 has {shown};' in error


def test_a_late_fraction_in_a_file_is_not_rounded(run_flow, tmp_path):
    (tmp_path / "a.csv").write_text("v,w\n" + "€1,1\n" * 50_000 + "€2.75,n/a\n", encoding="utf-8")
    run = run_flow(
        """
        steps:
          a: {type: file_reader, config: {path: a.csv}}
          clean:
            type: data_normalizer
            from: a
            config:
              rules:
                - {field: v, action: replace, old: €}
                - {field: v, action: to_number}
                - {field: w, action: null_if, values: [n/a]}
                - {field: w, action: to_number}
        output: "{{ [clean[0], clean[-1]] }}"
        """
    )
    assert run.output == [{"v": 1, "w": 1}, {"v": 2.75, "w": None}], run.error


@pytest.mark.parametrize("action", ["lowercase", "title_case", "to_number"])
def test_a_misspelt_field_suggests_the_nearest(error_of, kind, action):
    assert 'did you mean "name"?' in error_of(
        "data_normalizer", rules({"action": action}, field="nmae"), kind([{"name": "a"}])
    )


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"action": "lowercas"}, 'did you mean "lowercase"?'),
        ({"action": "regex_replace", "pattern": "("}, "cannot be used"),
        ({"action": "to_datetime", "zone": "Europe/Lisboa"}, "Europe/Lisboa"),
        ({"action": "to_number", "thousands": "."}, "both marks"),
    ],
)
def test_bad_settings_are_refused_without_rows(error_of, rule, message):
    assert message in error_of("data_normalizer", rules(rule), [])


def test_other_columns_keep_their_types_and_metadata(out_of, tagged):
    config = {
        "rules": [
            {"field": "n", "action": "fill_null", "value": 0},
            {"field": "at", "action": "null_if", "values": [""]},
        ]
    }
    assert out_of("data_normalizer", config, tagged).columns == tagged.columns


def test_a_table_without_rows_keeps_its_columns(out_of):
    rows = Table.from_arrow(pa.table({"v": pa.array([], pa.string())}))
    assert out_of("data_normalizer", rules({"action": "title_case"}), rows).columns == rows.columns


@pytest.mark.parametrize("filled", [date(2026, 1, 2), datetime(2026, 1, 2), datetime(2026, 1, 2, tzinfo=UTC)])
def test_text_fills_a_field_of_dates_only_as_a_date(filled, out_of, error_of, kind):
    rows = kind([{"day": filled}, {"day": None}])
    rule = {"field": "day", "action": "fill_null"}
    assert out_of("data_normalizer", {"rules": [rule | {"value": "2026-01-02"}]}, rows) == [{"day": filled}] * 2
    assert '"to_text" rule first' in error_of("data_normalizer", {"rules": [rule | {"value": "unknown"}]}, rows)


def test_a_date_format_without_codes_is_refused(error_of):
    rule = {"field": "day", "action": "to_date", "format": "DD/MM/YYYY"}
    assert '"%d/%m/%Y"' in error_of("data_normalizer", {"rules": [rule]}, [])


@pytest.mark.parametrize(
    ("node", "config"),
    [
        ("data_normalizer", {"rules": [{"field": "day", "action": "to_date", "format": "%d/%M/%Y"}]}),
        ("column_mapper", {"mappings": [{"target": "day", "expression": "parse_date(record.day, '%d/%M/%Y')"}]}),
        ("file_reader", {"file_format": "csv", "date_format": "%d/%M/%Y"}),
    ],
)
def test_minutes_in_the_place_of_the_month_are_refused(node, config, error_of, kind):
    assert 'the month is "%m"' in error_of(node, config, kind([{"day": "01/02/2026"}]))


def test_many_fields_get_their_own_rules_in_order_though_some_need_python(assert_kinds_agree):
    actions = {"a": ["trim", "uppercase"], "b": ["title_case", "trim"], "c": ["uppercase", "title_case"], "d": ["trim"]}
    config = {"rules": [{"field": name, "action": action} for name, each in actions.items() for action in each]}
    assert_kinds_agree("data_normalizer", config, [dict.fromkeys(actions, " ana SÁ "), dict.fromkeys(actions)])
