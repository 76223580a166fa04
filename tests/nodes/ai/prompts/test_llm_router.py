import pytest

import levada

LARGE = {"name": "large", "cost_per_1k": 0.01, "quality_score": 95}
MEDIUM = {"name": "medium", "cost_per_1k": 0.002, "quality_score": 80, "provider": "anthropic"}
FREE = {"name": "free", "cost_per_1k": 0, "quality_score": 40}


def route(models, **config):
    return levada.run_node("llm_router", {"models": models, **config}, "a prompt")


@pytest.mark.parametrize(
    ("config", "chosen"),
    [
        ({}, FREE),
        ({"strategy": "quality"}, LARGE),
        ({"min_quality": 80}, MEDIUM),
        ({"strategy": "quality", "max_cost": 0.002}, MEDIUM),
        ({"strategy": "quality", "max_cost": 0}, FREE),
    ],
)
def test_the_best_entry_within_the_bounds_is_given_whole(config, chosen):
    assert route([MEDIUM, LARGE, FREE], **config).outputs == {"out": "a prompt", "routing": chosen}


@pytest.mark.parametrize(
    ("strategy", "rival"),
    [
        ("cost", {"cost_per_1k": 0.002, "quality_score": 79}),
        ("cost", {"cost_per_1k": 0.002}),
        ("quality", {"cost_per_1k": 0.003, "quality_score": 80}),
        ("quality", {"quality_score": 80}),
    ],
)
def test_a_tie_goes_by_the_other_figure(strategy, rival):
    assert route([{"name": "rival", **rival}, MEDIUM], strategy=strategy).outputs["routing"] == MEDIUM


def test_figures_given_as_text_are_compared_as_numbers():
    models = [{"name": "nine", "quality_score": "9"}, {"name": "ten", "quality_score": "10"}]

    assert route(models, strategy="quality").outputs["routing"]["name"] == "ten"


@pytest.mark.parametrize(
    ("models", "config", "told"),
    [
        ([], {}, "models"),
        ([{"cost_per_1k": 1}], {}, '"name" in "models[0]"'),
        ([FREE, {"name": "odd", "cost": 1}], {}, '"cost_per_1k" of "odd"'),
        ([{"name": "odd", "cost_per_1k": 1}], {"min_quality": 5}, '"quality_score" of "odd"'),
        ([FREE | {"quality_score": "high"}], {}, '"quality_score" of "free"'),
        ([FREE | {"cost_per_1k": float("nan")}], {}, '"cost_per_1k" of "free"'),
        ([FREE | {"cost_per_1k": True}], {}, '"cost_per_1k" of "free"'),
        ([FREE, LARGE], {"min_quality": 50, "max_cost": 0.001}, "loosen"),
    ],
)
def test_models_that_cannot_be_chosen_from_are_refused(models, config, told):
    result = route(models, **config)

    assert result.error_type == "invalid_config"
    assert told in str(result.error)


def test_a_table_passes_through_and_the_models_may_come_from_data(run_flow, tmp_path):
    (tmp_path / "rows.csv").write_text("n\n1\n2\n")
    flow = """
        steps:
          rows: {type: file_reader, config: {path: rows.csv}}
          pick: {type: llm_router, from: rows, config: {models: "{{ trigger }}"}}
        output: ["{{ pick }}", "{{ ports.pick.routing.name }}"]
    """

    assert run_flow(flow, [LARGE, FREE]).output == [[{"n": 1}, {"n": 2}], "free"]
