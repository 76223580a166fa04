import json
from decimal import Decimal

import pytest
from services.scripted_model import Says, prompt_of

import levada

STAY = {
    "type": "object",
    "required": ["city", "nights"],
    "additionalProperties": False,
    "properties": {"city": {"type": "string"}, "nights": {"type": "integer", "minimum": 1}},
}
GOOD = '{"city": "Faro", "nights": 2}'
either_provider = pytest.mark.parametrize("provider", ["openai", "anthropic"])


@pytest.fixture
def extract(model):
    def run(given="Two nights in Faro", **config):
        usual = {"base_url": model.base_url, "model": "m", "output_schema": STAY}
        return levada.run_node("structured_output", usual | config, given)

    return run


@pytest.mark.parametrize(("provider", "mode"), [("openai", "response_format"), ("anthropic", "output_config")])
def test_the_schema_is_asked_for_in_the_providers_own_mode(extract, model, provider, mode):
    model.says(GOOD)
    outputs = extract(provider=provider).outputs

    assert (outputs["out"], outputs["raw"]) == ({"city": "Faro", "nights": 2}, GOOD)
    assert '"required": ["city", "nights"]' in json.dumps(model.bodies[0][mode])


@pytest.mark.parametrize("form", ["```json\n{}\n```", "\n```\n{}\n```\n", "```JSON {}```", "````json\r\n{}\r\n````"])
def test_a_fence_is_removed_without_another_call(extract, model, form):
    value = {"city": "a ```sh\nfence\n``` inside", "nights": 1}
    model.says(reply := form.format(json.dumps(value)))
    outputs = extract().outputs

    assert (outputs["out"], outputs["raw"], len(model.requests)) == (value, reply, 1)


@either_provider
def test_a_wrong_answer_is_shown_its_faults_and_every_call_is_counted(extract, model, provider):
    model.says("Faro, I think", '{"city": 7, "nights": 0}', GOOD)
    outputs = extract(provider=provider).outputs

    assert outputs["out"] == {"city": "Faro", "nights": 2}
    assert "not valid JSON" in model.prompts[1]
    assert '"city": 7 is not of type' in model.prompts[2]
    assert '"nights": 0 is less than' in model.prompts[2]
    assert [turn["role"] for turn in model.bodies[1]["messages"]][-3:] == ["user", "assistant", "user"]
    assert (outputs["usage"]["input_tokens"], outputs["usage"]["output_tokens"]) == (9, 6)


@pytest.mark.parametrize("repairs", [0, 2])
def test_repair_is_bounded_and_the_failure_keeps_the_reply(run_flow, model, repairs):
    model.says('{"city": "Faro"}')
    config = {"base_url": model.base_url, "model": "m", "output_schema": STAY, "max_repairs": repairs}
    step = {"type": "structured_output", "from": "trigger", "config": config, "on_error": "continue"}
    error = run_flow(json.dumps({"steps": {"get": step}, "output": "{{ ports.get.error }}"}), "Faro").output

    assert (error["code"], error["output"]["text"]) == ("LLM_FAILED", '{"city": "Faro"}')
    assert '"nights" is a required property' in error["message"]
    assert len(model.requests) == 1 + repairs


@either_provider
@pytest.mark.parametrize(("ending", "told"), [("cut", "cut off"), ("refused", "refused")])
def test_an_unfinished_reply_is_neither_taken_nor_repaired(extract, model, provider, ending, told):
    model.says(Says(GOOD, ending=ending))

    assert told in str(extract(provider=provider).error)
    assert len(model.requests) == 1


def test_without_strict_validation_any_json_will_do_but_only_json(extract, model):
    model.says("no idea", '{"town": "Faro"}')

    assert extract(strict_validation=False).outputs["out"] == {"town": "Faro"}


def test_numbers_keep_all_their_digits(extract, model):
    model.says('{"id": 123456789012345678901234567890, "sum": 0.12345678901234567890123}')
    schema = {"properties": {"id": {"type": "integer"}, "sum": {"type": "number"}}}

    assert extract(output_schema=schema).outputs["out"] == {
        "id": 123456789012345678901234567890,
        "sum": Decimal("0.12345678901234567890123"),
    }


def test_a_schema_with_properties_asks_for_an_object(extract, model):
    model.says("5", "{}")

    assert extract(output_schema={"properties": {"a": {"type": "string"}}}).outputs["out"] == {}


def test_the_answer_may_be_a_list_and_formats_are_checked(extract, model):
    model.says('["next Monday"]', '["2027-03-01"]')
    schema = {"type": "array", "items": {"type": "string", "format": "date"}}

    assert extract(output_schema=schema).outputs["out"] == ["2027-03-01"]


def test_each_row_gets_its_answer_and_its_raw_reply(extract, model):
    model.says(lambda request: json.dumps({"city": prompt_of(request), "nights": 1}))
    outputs = extract([{"to": "Faro"}, {"to": "Lagos"}], prompt="{{ record.to }}", output_field="stay").outputs

    assert outputs["out"] == [{"to": to, "stay": {"city": to, "nights": 1}} for to in ("Faro", "Lagos")]
    assert [json.loads(raw)["city"] for raw in outputs["raw"]] == ["Faro", "Lagos"]


@pytest.mark.parametrize(
    ("schema", "told"),
    [
        ({"type": "objekt"}, "no JSON Schema"),
        ({"city": "string"}, "any answer would fit"),
        ({"$ref": "other.json"}, "no JSON Schema"),
    ],
)
def test_a_bad_schema_is_refused_before_any_call(extract, model, schema, told):
    result = extract(output_schema=schema)

    assert (result.error_type, model.requests) == ("invalid_config", [])
    assert told in str(result.error)


@pytest.mark.parametrize(("name", "path"), [("claude-haiku-4-5", "/v1/messages"), ("gpt-4o", "/v1/chat/completions")])
def test_the_models_name_chooses_the_provider(model, monkeypatch, name, path):
    for vendor in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{vendor}_BASE_URL", model.base_url)
        monkeypatch.setenv(f"{vendor}_API_KEY", "key-for-the-test")
    model.says(GOOD)

    assert levada.run_node("structured_output", {"model": name, "output_schema": STAY}, "Faro").success
    assert [request.path for request in model.requests] == [path]


def test_claude_behind_another_server_is_asked_in_openais_api(extract, model):
    model.says(GOOD)

    assert extract(model="claude-haiku-4-5").outputs["usage"]["provider"] == "openai"
