from decimal import Decimal

import pytest

import levada


def assigned(value, type):
    return levada.run_node("set", {"assignments": [{"key": "x", "value": "{{ data.v }}", "type": type}]}, {"v": value})


@pytest.mark.parametrize(
    ("value", "type", "expected"),
    [
        ("yes", "boolean", True),
        ("12", "number", 12),
        ("0.12345678901234567890", "number", Decimal("0.12345678901234567890")),
        ([1, True], "string", "[1,true]"),
        ('{"a": 1}', "json", {"a": 1}),
        (None, "number", None),
    ],
)
def test_a_value_is_read_as_its_type(value, type, expected):
    assert assigned(value, type).outputs["out"] == {"x": expected}


@pytest.mark.parametrize(("value", "type"), [("1,5", "number"), (True, "number"), ("maybe", "boolean"), ("{", "json")])
def test_a_value_that_does_not_fit_its_type_is_an_error(value, type):
    assert 'the value of "x"' in assigned(value, type).error


def test_a_whole_template_keeps_its_type_and_data_is_never_evaluated():
    given = {"id": 2**70, "code": "007", "note": "{{ 6 * 7 }}", "ref": "secret:db", "none": None}
    values = {key: f"{{{{ data.{key} }}}}" for key in given} | {"text": "{{ data.note }}{{ data.none }}!"}
    assert levada.run_node("set", {"values": values}, given).outputs["out"] == given | {"text": "{{ 6 * 7 }}!"}


def test_input_fields_cannot_come_from_a_list():
    assert "column_mapper" in levada.run_node("set", {"values": {}, "include_input_fields": True}, [{"a": 1}]).error
