import pytest

from levada.expressions import ExpressionError, Names, Template

NAMES = Names({"n": 5, "none": None, "items": [1, True], "sly": "{{ n }}"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{ items }}", [1, True]),
        ("{{ n }}\n", 5),
        (" {{ n }}", " 5"),
        ("{{ n }}{{ n }}", "55"),
        ("{{none}}|{{items}}|{{ n > 1 }}", "|[1,true]|true"),
        (r"\{{ n }} {{ n }}", "{{ n }} 5"),
        ("""{{ "}}" + '\\'}}' }}!""", "}}'}}!"),
        ('{{ {"a": {"b": n}}}}', {"a": {"b": 5}}),
        ('{"a": {"b": {{ n }}}}', '{"a": {"b": 5}}'),
        ("{{ sly }}.", "{{ n }}."),
        ("", ""),
    ],
)
def test_template_gives(text, expected):
    assert Template(text).evaluate(NAMES) == expected


def test_references_have_offsets_into_the_text():
    text = r"\{{ é }} {{ a.b }} {{ 1 + c }}"
    assert [text[reference.offset] for reference in Template(text).references] == ["a", "c"]


def test_combine_takes_a_value_for_each_expression():
    assert Template("{{ a }}-{{ b }}").combine([None, 2]) == "-2"


@pytest.mark.parametrize(
    ("text", "message", "at"),
    [("ab {{ n } cd", "never closed", "{{"), ("ab {{ n }} {{ lenn(n) }}", "no function", "lenn")],
)
def test_a_fault_has_its_offset_into_the_text(text, message, at):
    with pytest.raises(ExpressionError, match=message) as caught:
        Template(text)
    assert text[caught.value.offset :].startswith(at)
