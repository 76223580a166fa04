from pathlib import Path

import pytest

from levada.expressions import Expression, ExpressionError, Names, Template
from levada.flow.load import load_text
from levada.flow.rewriting import rewrite
from levada.problems import Failure, Invalid


def refusal(text):
    with pytest.raises(Invalid) as caught:
        load_text(text, Path("flow.yaml"))
    return caught.value.problems[0]


@pytest.mark.parametrize("text", ["{{ [1][n] }}", "{{ null[n] }}", "is {{ n }}"])
def test_a_number_too_long_to_write_fails_clearly(text):
    with pytest.raises(Failure, match="too many digits"):
        Template(text).evaluate(Names({"n": 10**5000}))


def test_a_template_stops_once_its_text_is_too_long():
    with pytest.raises(Failure, match="more than 256 MB") as caught:
        Template("{{ part }}" * 300 + "{{ never_read }}").evaluate(Names({"part": "x" * 10**6}))
    assert caught.value.code == "limit_exceeded"


def test_a_template_of_many_escaped_quotes_is_refused():
    with pytest.raises(ExpressionError, match="never closed"):
        Template("{{ " + "\\'" * 200_000)


def test_a_long_expression_outside_ascii_keeps_its_names_and_their_places():
    source = "[" + ",".join(f"º{number}" for number in range(10_000)) + "]"
    last = Expression(source).references[-1]
    assert (last.name, last.offset) == ("º9999", source.index("º9999"))


def test_pythons_parser_prints_no_warning(cli, write_flow):
    done = cli("run", write_flow("steps: {a: {type: noop, when: 1if trigger else 0}}"))
    assert done.returncode == 0
    assert "Warning" not in done.stderr


def test_aliases_cannot_nest_values_past_the_limit():
    chain = "".join(f"- &a{level + 1} [[*a{level}]]\n" for level in range(600))
    problem = refusal(f"steps: {{}}\noutput:\n- &a0 1\n{chain}")
    assert "nested more than 100 deep" in problem.message
    assert problem.line == 53


def test_a_hexadecimal_number_of_too_many_digits_is_refused():
    assert "too many digits" in refusal("steps: {a: {type: 0x" + "f" * 5000 + "}}").message


def test_half_a_surrogate_pair_is_refused_with_its_line():
    problem = refusal("steps: {}\nname: \ud800")
    assert "surrogate" in problem.message
    assert problem.line == 2


def test_a_text_that_ends_in_a_key_with_no_value_is_rewritten():
    assert rewrite("name: a\n? note\n", {"name": "b", "note": None}, {}) == "name: b\n? note\n"
