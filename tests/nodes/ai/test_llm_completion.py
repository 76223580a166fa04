"""The layer under every model node, through `llm_completion` and a scripted server."""

import json
import threading
import time

import pytest
from http_server import Reply
from processes import engine_to_kill
from services.scripted_model import Says, model, prompt_of, refusal

import levada
from levada.sdk.engines import current_store

__all__ = ["model"]

KEY = "sk-for-this-test-0123456789"
ROWS = [f"question {number}" for number in range(6)]
either_provider = pytest.mark.parametrize("provider", ["openai", "anthropic"])


@pytest.fixture(autouse=True)
def no_vendor_settings(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def step(model):
    def make(retry=None, **config):
        usual = {"base_url": model.base_url, "model": "m"}
        return {"type": "llm_completion", "from": "trigger", "config": usual | config} | (
            {"retry": retry} if retry else {}
        )

    return make


@pytest.fixture
def ask(step, run_flow):
    """Runs a step that has a second attempt."""

    def run(given="Hello", retry=None, **config):
        asking = step(retry or {"attempts": 2, "delay": "1ms"}, **config)
        return run_flow(json.dumps({"steps": {"ask": asking}, "output": "{{ ask }}"}), given)

    return run


def keys_in(request):
    return [request.headers[name] for name in ("authorization", "x-api-key") if name in request.headers]


@either_provider
def test_a_retry_waits_as_long_as_a_429_asks(ask, model, provider):
    arrivals = []

    def busy_at_first(_):
        arrivals.append(time.monotonic())
        return "Lima" if arrivals[1:] else refusal(429, headers={"Retry-After": "1"})

    model.says(busy_at_first)

    assert ask(provider=provider).output == "Lima"
    first, second = arrivals
    assert second - first >= 0.99


@either_provider
@pytest.mark.parametrize(
    ("reply", "code", "told"),
    [
        (Says("I cannot.", ending="refused"), "LLM_FAILED", "refused to answer"),
        (Says("The capital is", ending="cut"), "LLM_FAILED", 'raise "max_tokens"'),
        (refusal(404, "The model m does not exist", "model_not_found"), "not_found", 'check "model"'),
        (refusal(400, "Too many tokens.", "context_length_exceeded"), "limit_exceeded", "split it"),
        (refusal(400, "prompt is too long: 250000 tokens > 200000 maximum"), "limit_exceeded", "split it"),
        (refusal(429, "You have no quota.", "insufficient_quota"), "LLM_FAILED", "no credit left"),
    ],
    ids=["refusal", "cut off", "unknown model", "context exceeded", "prompt too long", "no credit"],
)
def test_what_cannot_change_fails_with_its_cause_and_is_not_retried(ask, model, provider, reply, code, told):
    model.says(reply, "Fine")
    error = ask(provider=provider).error

    assert (error.code, len(model.requests)) == (code, 1)
    assert told in error.message


@either_provider
def test_a_reply_that_is_cut_off_keeps_its_text_and_is_counted(step, run_flow, model, provider):
    model.says(Says("The capital is", ending="cut"))
    steps = {"ask": step(provider=provider) | {"on_error": "continue"}}
    run = run_flow(json.dumps({"steps": steps, "output": "{{ ports.ask.error.output.text }}"}), "Peru")

    assert (run.output, run.tokens) == ("The capital is", 5)


@either_provider
def test_a_slow_call_times_out(ask, model, provider):
    model.says(Says("Late", delay=20))

    assert ask(provider=provider, timeout=0.05).error.code == "LLM_TIMEOUT"


@either_provider
def test_a_wrong_key_is_tried_once_and_is_not_shown(step, write_flow, model, monkeypatch, provider):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", model.base_url)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
    model.says(refusal(401, f"Incorrect key: {KEY}"), "Fine")
    flow = write_flow(json.dumps({"steps": {"ask": step({"attempts": 3, "delay": "1ms"}, provider=provider)}}))
    error = levada.load(flow).run("Hello").error

    assert error.code == "auth"
    assert "Incorrect key" in error.message
    assert KEY not in repr(error)
    (request,) = model.requests
    assert [key.removeprefix("Bearer ") for key in keys_in(request)] == [KEY]


@either_provider
def test_the_vendors_key_is_not_sent_to_another_server(ask, model, monkeypatch, provider):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)

    assert ask(provider=provider).output == "Hello"
    assert keys_in(model.requests[0]) == []
    assert KEY not in str(model.requests[0].headers)


@pytest.mark.parametrize(("provider", "sent"), [("openai", "Bearer its-own-key"), ("anthropic", "its-own-key")])
def test_another_server_gets_the_key_that_the_step_names(ask, model, monkeypatch, provider, sent):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
    ask(provider=provider, api_key_ref="its-own-key")

    assert keys_in(model.requests[0]) == [sent]


@either_provider
def test_rows_keep_their_order_and_calls_are_bounded(ask, model, provider):
    together, last_came = threading.Barrier(3, timeout=20), threading.Event()
    busy, counts = set(), []

    def slow_for_the_first(request):
        number = int(prompt_of(request))
        busy.add(number)
        counts.append(len(busy))
        if number < 3:
            together.wait()
        if number == 11:
            last_came.set()
        if number == 0:
            last_came.wait(20)
        busy.remove(number)
        return f"answer {number}"

    model.says(slow_for_the_first)
    run = ask([{"n": n} for n in range(12)], provider=provider, prompt="{{ record.n }}", concurrency=3)

    assert run.output == [{"n": n, "answer": f"answer {n}"} for n in range(12)]
    assert max(counts) == 3


def test_a_row_that_makes_no_prompt_fails_before_any_is_paid_for(ask, model):
    error = ask([{"q": "Why?"}, {"q": " "}], prompt="{{ record.q }}").error

    assert "row 2: the prompt is empty" in error.message
    assert model.requests == []


def test_rate_limit_spaces_the_calls_of_rows(ask):
    ask()  # loads the client, whose time would pass for waiting
    began = time.monotonic()

    assert ask(ROWS, rate_limit="10/s").output == ROWS
    assert time.monotonic() - began >= 0.49


@either_provider
def test_tokens_are_counted_for_each_step_and_for_the_run(step, run_flow, provider):
    steps = {"rows": step(provider=provider), "once": step(provider=provider, model="large", prompt="Hello")}
    run = run_flow(json.dumps({"steps": steps, "output": "{{ ports.rows.usage }}"}), ROWS)

    assert run.output.items() >= {"input_tokens": 18, "output_tokens": 12, "model": "m", "provider": provider}.items()
    assert sorted(run.usage, key=lambda usage: usage["step"]) == [
        {"step": "once", "model": "large", "calls": 1, "input_tokens": 3, "output_tokens": 2},
        {"step": "rows", "model": "m", "calls": 6, "input_tokens": 18, "output_tokens": 12},
    ]
    assert run.tokens == 35


@either_provider
def test_a_resume_after_a_failure_pays_only_for_the_rest(ask, model, provider):
    model.says(*[prompt_of] * 3, refusal(500), prompt_of)
    failed = ask(ROWS, {"attempts": 1}, provider=provider, concurrency=1)
    assert "row 4 of 6" in failed.error.message
    finished = levada.resume(failed)

    assert (finished.output, finished.tokens) == (ROWS, 30)
    assert model.prompts == ROWS[:4] + ROWS[3:]


@either_provider
def test_a_resume_after_a_kill_repeats_only_the_call_in_flight(step, write_flow, model, provider):
    model.says(*[prompt_of] * 3, Says("Late", delay=60), prompt_of)
    asking = step(provider=provider, concurrency=1) | {"from": "{{ " + json.dumps(ROWS) + " }}"}
    steps = {"ask": asking}
    with engine_to_kill(write_flow(json.dumps({"steps": steps, "output": "{{ ask }}"}))):
        model.wait_for(4)
    finished = levada.resume(current_store().runs.unended()[0].id)

    assert (finished.output, finished.tokens) == (ROWS, 30)
    assert model.prompts == ROWS[:4] + ROWS[3:]


@pytest.mark.parametrize("suffix", ["", "/v1"])
def test_ollama_embeds_by_its_own_api_and_is_told_not_to_cut(run_flow, model, suffix):
    model.on("/api/embed", Reply({"embeddings": [[1, 0], [0, 0.5]], "prompt_eval_count": 7}))
    config = {"provider": "ollama", "base_url": model.url + suffix, "model": "m", "dimensions": 2}
    steps = {"embed": {"type": "openai_embeddings", "from": "trigger", "config": config}}
    run = run_flow(json.dumps({"steps": steps, "output": "{{ embed }}"}), [{"text": "a"}, {"text": "b"}])

    assert ([row["embedding"] for row in run.output], run.tokens) == ([[1, 0], [0, 0.5]], 7)
    assert model.bodies == [{"model": "m", "input": ["a", "b"], "truncate": False, "dimensions": 2}]


def test_a_text_that_is_too_long_for_ollama_fails(model):
    model.on("/api/embed", Reply({"error": "the input length exceeds the context length"}, 400))
    config = {"provider": "ollama", "base_url": model.url, "model": "m"}

    assert levada.run_node("openai_embeddings", config, [{"text": "long"}]).error_type == "limit_exceeded"
