import pytest

import levada


@pytest.fixture
def classify(model):
    def run(given="I was charged twice.", categories="Billing, other"):
        config = {"base_url": model.base_url, "model": "m", "categories": categories}
        return levada.run_node("gpt4_classify", config, given)

    return run


@pytest.mark.parametrize(
    "reply", ['{"category": "Billing"}', "billing", " Billing.\n", '"Billing"', '```json\n{"category": "billing"}\n```']
)
def test_the_category_is_given_as_it_is_written(classify, model, reply):
    model.says(reply)

    assert classify().outputs["out"] == "Billing"


@pytest.mark.parametrize("reply", ["Refunds", "Not billing", '{"category": 3}', "Billing or other"])
def test_any_other_answer_fails(classify, model, reply):
    model.says(reply)
    result = classify()

    assert result.error_type == "LLM_FAILED"
    assert 'none of the "categories"' in str(result.error)


def test_categories_may_be_numbers(classify, model):
    model.says("2")

    assert classify(categories="1, 2").outputs["out"] == "2"


@pytest.mark.parametrize("categories", ["only", "a, A"])
def test_there_must_be_a_choice(classify, model, categories):
    assert "two or more" in str(classify(categories=categories).error)
    assert not model.requests
