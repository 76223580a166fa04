"""The model nodes against llama.cpp. The model is tiny, so it is asked only what it cannot get wrong."""

import json

import pytest
from http_server import Reply
from services.llama import CONTEXT_TOKENS, KEY

import levada

either_provider = pytest.mark.parametrize("provider", ["openai", "anthropic"])
ONE_WORD = "What is the capital of {}? Answer in one word."


@pytest.fixture
def ask(llama):
    def run(node, given, provider="openai", **config):
        return levada.run_node(node, llama.config(provider) | {"max_tokens": 80} | config, given)

    return run


@pytest.mark.parametrize("provider", ["openai", "anthropic", "ollama"])
def test_a_question_is_answered_and_its_tokens_are_counted(ask, provider):
    outputs = ask("llm_completion", ONE_WORD.format("France"), provider).outputs

    assert "Paris" in outputs["out"]
    assert outputs["usage"]["provider"] == provider
    assert outputs["usage"]["input_tokens"] > 30
    assert 0 < outputs["usage"]["output_tokens"] < 80


def test_each_row_gets_its_own_answer(ask):
    rows = [{"country": "Italy"}, {"country": "Japan"}]
    italy, japan = ask("llm_completion", rows, prompt=ONE_WORD.format("{{ record.country }}")).outputs["out"]

    assert "Rome" in italy["answer"]
    assert "Tokyo" in japan["answer"]


@either_provider
def test_a_reply_that_is_cut_off_fails(ask, provider):
    assert "cut off" in str(ask("llm_completion", "Tell a long story.", provider, max_tokens=2).error)


@either_provider
def test_a_wrong_key_fails_and_is_not_shown(ask, provider):
    result = ask("llm_completion", "Hello", provider, api_key_ref=f"not-{KEY}")

    assert result.error_type == "auth"
    assert KEY not in str(result.error)


@either_provider
def test_input_past_the_context_fails(ask, provider):
    assert ask("llm_completion", "word " * 2 * CONTEXT_TOKENS, provider).error_type == "limit_exceeded"


def test_a_prompt_is_made_routed_and_answered_in_a_schema(llama, run_flow):
    schema = {
        "type": "object",
        "required": ["city"],
        "additionalProperties": False,
        "properties": {"city": {"type": "string", "maxLength": 20}},
    }
    steps = {
        "prompt": {
            "type": "prompt_template",
            "from": {"in": "trigger", "context": "{{ trigger.notes }}"},
            "config": {"template": "{{ context }} {{ question }}"},
        },
        "pick": {"type": "llm_router", "from": "prompt", "config": {"models": [{"name": "tiny", "cost_per_1k": 0}]}},
        "get": {
            "type": "structured_output",
            "from": "pick",
            "config": llama.config() | {"model": "{{ ports.pick.routing.name }}", "output_schema": schema},
        },
    }
    given = {"notes": ["Ana lives in Lisbon."], "question": "In which city does Ana live?"}

    assert run_flow(json.dumps({"steps": steps, "output": "{{ get }}"}), given).output == {"city": "Lisbon"}


@either_provider
def test_an_agents_tools_are_accepted_by_the_server(llama, write_flow, run_flow, provider):
    write_flow("description: Tell the time\nsteps: {clock: {type: noop}}\noutput: noon", "clock.yaml")
    config = llama.config(provider) | {"prompt": ONE_WORD.format("France"), "flows": [{"path": "clock.yaml"}]}
    run = run_flow(json.dumps({"steps": {"work": {"type": "agent", "config": config}}, "output": "{{ work }}"}))

    assert "Paris" in run.output


def test_an_answer_is_drawn_from_the_document_that_was_retrieved(llama, model, run_flow):
    model.on("/search", Reply({"matches": [{"text": "Ana lives in Lisbon."}]}))
    config = llama.config() | {
        "query": "In which city does Ana live?",
        "embedding_base_url": model.base_url,
        "vector_store_url": f"{model.url}/search",
        "body_template": {"vector": "{{ embedding }}"},
        "response_path": "matches",
        "document_content_field": "text",
    }
    config["llm_model"] = config.pop("model")
    run = run_flow(json.dumps({"steps": {"ask": {"type": "rag_retrieve", "config": config}}, "output": "{{ ask }}"}))

    assert "Lisbon" in run.output["llm_response"]


def test_a_summary_is_asked_for_through_anthropics_api(llama):
    config = llama.config("anthropic") | {"system_prompt": "Answer in one word.", "max_tokens": 80}
    del config["provider"]
    outputs = levada.run_node("claude_summary", config, ONE_WORD.format("France")).outputs

    assert "Paris" in outputs["out"]
    assert outputs["usage"]["provider"] == "anthropic"


def test_the_server_holds_the_model_to_the_categories(ask):
    assert ask("gpt4_classify", "Write a poem.", categories="zq1, zq2").outputs["out"] in ("zq1", "zq2")
