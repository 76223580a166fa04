import json
from urllib.parse import quote, urlencode

import jsonschema_rs
from hypothesis import given, settings
from hypothesis import strategies as st

ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda parts: st.lists(parts, max_size=3) | st.dictionaries(st.text(max_size=4), parts, max_size=3),
    max_leaves=5,
)
OF_TYPE = {"integer": st.integers(0, 3), "boolean": st.booleans(), "string": st.text(min_size=1), "null": st.none()}


def fitting(schema, description):
    if "$ref" in schema:
        return fitting(description["components"]["schemas"][schema["$ref"].rpartition("/")[2]], description)
    if "anyOf" in schema:
        return st.one_of([fitting(option, description) for option in schema["anyOf"]])
    if "properties" in schema:
        return st.fixed_dictionaries({key: fitting(part, description) for key, part in schema["properties"].items()})
    return st.sampled_from(schema["enum"]) if "enum" in schema else OF_TYPE.get(schema.get("type"), ANY_JSON)


@st.composite
def requests(draw, path, operation, description, known):
    """Most parts are right, so that the one which is wrong gets past the checks of the others."""

    def mostly(right, wrong):
        return draw(draw(st.sampled_from([right, right, right, wrong])))

    query, headers, body = {}, {}, None
    for parameter in operation["parameters"]:
        name = parameter["name"]
        right = st.sampled_from(known[name]) if name in known else fitting(parameter["schema"], description)
        if parameter["required"] or draw(st.booleans()):
            text = str(mostly(right, st.text(min_size=1) | st.integers(-(10**30), 10**30)))
            path = path.replace(f"{{{name}}}", quote(text, safe=""))
            query |= {name: text} if parameter["in"] == "query" else {}
            headers |= {name: quote(text)} if parameter["in"] == "header" else {}
    if "requestBody" in operation:
        right = fitting(operation["requestBody"]["content"]["application/json"]["schema"], description)
        body = mostly(right.map(json.dumps), ANY_JSON.map(json.dumps) | st.binary(max_size=8))
    return f"{path}?{urlencode(query)}", headers, body


def test_every_reply_is_one_that_the_description_names(server, start):
    ended = [server.wait_for(start(server, *call))["run_id"] for call in [("echo", [1, {}]), ("double", {"n": 1})]]
    ended.append(server.wait_for(start(server, "keyed"), "failed")["run_id"])
    waiting = server.wait_for(start(server, "ask"), "waiting")["run_id"]
    description = server.call("GET", "/openapi.json").json

    def check(method, path, operation):
        # The events of a run that waits would never end.
        run_ids = ended if path.endswith("/events") else [*ended, waiting]
        steps = ["same", "say", "key", "each", "each/0/ok", "on_failure.", "each/0"]
        known = {"run_id": run_ids, "name": ["echo", "double"], "step": steps}

        @settings(derandomize=True, database=None, deadline=None, max_examples=40)
        @given(requests(path, operation, description, known))
        def holds(request):
            target, headers, body = request
            reply = server.call(method.upper(), target, body=body, headers=headers)
            assert str(reply.status) in operation["responses"], reply.body
            if shape := operation["responses"][str(reply.status)].get("content", {}).get("application/json"):
                jsonschema_rs.validate(shape["schema"] | {"components": description["components"]}, reply.json)

        holds()

    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            check(method, path, operation)
