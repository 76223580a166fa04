import pyarrow as pa
import pytest
from services.scripted_model import ScriptedModel, refusal, vector_of

import levada

ROWS = [{"id": n, "text": f"note {n}"} for n in range(7)]
EMBEDDED = [row | {"embedding": vector_of(row["text"])} for row in ROWS]


@pytest.fixture
def server():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def run(server):
    return lambda given, **config: levada.run_node("openai_embeddings", {"base_url": server.base_url} | config, given)


def sizes(server):
    return sorted(len(body["input"]) for body in server.bodies)


@pytest.mark.parametrize("given", [ROWS, pa.Table.from_pylist(ROWS)], ids=["list", "table"])
def test_rows_are_embedded_in_batches_and_keep_their_order(run, server, given):
    assert list(run(given, batch_size=3).outputs["out"]) == EMBEDDED
    assert sizes(server) == [1, 3, 3]


def test_a_text_gives_its_vector_in_the_dimensions_asked_for(run):
    assert run("tides", dimensions=6).outputs["out"] == vector_of("tides", 6)


def test_more_vectors_than_memory_is_meant_to_hold_stay_with_their_rows(run, server):
    server.embeds(lambda text, size: [float(text)] * size)

    rows = run(pa.table({"text": [str(n) for n in range(1500)]}), dimensions=1536).outputs["out"]

    assert [row["embedding"][-1] for row in rows] == list(range(1500))


def test_no_rows_cost_nothing(run, server):
    assert run([]).outputs["out"] == []
    assert server.requests == []


def test_long_texts_go_fewer_to_a_call(run, server):
    assert run(["é" * 10_000] * 20).success
    assert sizes(server) == [6, 14]


@pytest.mark.parametrize("text", ["", None, 7])
def test_a_bad_row_is_found_before_anything_is_paid(run, server, text):
    assert "row 8" in run([*ROWS, {"text": text}], batch_size=1, concurrency=1).error
    assert server.requests == []


def test_a_retry_pays_only_for_what_is_missing(run_flow, server):
    server.embeds(vector_of, refusal(429), vector_of)
    flow = f"""
        steps:
          vectors:
            type: openai_embeddings
            from: trigger
            config: {{base_url: "{server.base_url}", batch_size: 3, concurrency: 1}}
            retry: {{attempts: 2, delay: 1ms}}
        output: "{{{{ vectors }}}}"
    """

    assert run_flow(flow, ROWS).output == EMBEDDED
    assert [body["input"][0] for body in server.bodies] == ["note 0", "note 3", "note 3", "note 6"]


@pytest.mark.parametrize(
    ("second", "code", "words"),
    [
        (refusal(401), "auth", "api_key_ref"),
        (refusal(404), "not_found", '"model"'),
        (refusal(400, "The maximum context length is 8192 tokens"), "limit_exceeded", "rows 5 to 7 of 7"),
        (lambda text, size: [float("nan")] * size, "LLM_FAILED", "NaN"),
        (lambda text, size: [1.0], "LLM_FAILED", "two sizes"),
    ],
)
def test_a_bad_reply_fails_the_step(run, server, second, code, words):
    server.embeds(vector_of, second)

    result = run(ROWS, batch_size=4, concurrency=1)

    assert result.error_type == code
    assert words in result.error
