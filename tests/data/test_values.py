from decimal import Decimal

import pytest

from levada.data.values import from_json, parse_number, to_json
from levada.problems import Failure


@pytest.mark.parametrize("text", ["1e999999999", "[1E-1000]", "1e" + "9" * 30])
def test_json_with_an_exponent_past_the_limit_is_refused(text):
    with pytest.raises(Failure, match="exponent past 999"):
        from_json(text)


def test_json_keeps_a_number_that_is_too_large_for_a_float():
    assert from_json("1e0999") == Decimal("1e999")


def test_text_of_too_many_digits_is_refused():
    assert parse_number("-" + "9" * 4300) == 1 - 10**4300
    with pytest.raises(Failure, match="more than 4,300 digits"):
        parse_number("9" * 4301)


@pytest.mark.parametrize("depth", [201, 600, 100_000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"]}\\"": ', "}"), ('["\\\\", ', ', "["]')])
def test_json_nested_past_the_limit_is_refused(opening, closing, depth):
    assert from_json(opening * 200 + "1" + closing * 200)
    with pytest.raises(Failure, match="more than 200 levels") as caught:
        from_json(opening * depth + "1" + closing * depth)
    assert caught.value.code == "limit_exceeded"


def test_brackets_side_by_side_or_in_text_are_no_nesting():
    value = [{"a": ["", '"[' * 300, "\\", "{" * 300]}] * 300
    assert from_json(to_json(value)) == value
