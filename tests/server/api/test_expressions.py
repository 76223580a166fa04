import copy
import json

import pytest

CUSTOMER = {"type": "object", "properties": {"name": {"type": "string"}, "boss": {"$ref": "#/$defs/customer"}}}
FLOW = {
    "input": {
        "type": "object",
        "properties": {"customer": {"$ref": "#/$defs/customer"}, "lines": {"items": {"properties": {"sku": {}}}}},
        "$defs": {"customer": CUSTOMER},
    },
    "steps": {
        "rows": {"type": "file_reader", "config": {"path": "rows.csv"}},
        "big": {"type": "data_filter", "from": "rows", "config": {"condition": "record.n >= 100"}},
        "key": {"type": "set", "config": {"values": {"key": "{{ secret('KEY') }}"}}},
        "each": {
            "type": "loop",
            "from": "{{ trigger.lines }}",
            "config": {"item_variable": "line"},
            "steps": {
                "one": {"type": "set", "config": {"values": {"code": "{{ line.sku }}"}}},
                "two": {"type": "noop", "from": "one"},
            },
        },
        "last": {"type": "noop", "from": "big"},
    },
}
INPUT = {"customer": {"name": "Ana"}, "lines": [{"sku": "a"}, {"sku": "b", "note": "late"}], "id": 2**70}


class Editor:
    def __init__(self, server):
        self.server = server
        self.document = copy.deepcopy(FLOW)

    def run(self, input=INPUT, query="?keep_tables=true"):
        return self.server.wait_for(self.server.call("POST", f"/flows/flow/runs{query}", json=input).json["run_id"])

    def ask(self, route, **body):
        reply = self.server.call("POST", route, json={"file": "flow.json", "document": self.document} | body)
        assert reply.status == 200, reply.body
        return reply.json

    def names(self, path, kind, **body):
        offered = self.ask("/drafts/names", path=path, **body)["names"]
        return {each["name"]: each["detail"] for each in offered if each["kind"] == kind}

    def preview(self, path, source, **body):
        reply = self.ask("/drafts/preview", path=path, source=source, **body)
        return reply["kind"], reply["text"]


@pytest.fixture
def editor(serve):
    rows = "n,unit price\n" + "\n".join(f"{n},1.5" for n in range(3000))
    server = serve({"flow.json": json.dumps(FLOW), "rows.csv": rows})
    server.call("PUT", "/secrets/KEY", json={"value": "hunter-two"})
    return Editor(server)


def test_before_any_run_names_come_from_the_draft_and_its_input_schema(editor):
    editor.document["steps"]["unfinished"] = {"type": "nop", "from": "nowhere"}
    assert editor.names("big", "step").keys() == {"rows", "key", "each", "unfinished"}
    assert editor.names("each/two", "step").keys() == {"rows", "big", "key", "last", "unfinished", "one"}
    assert editor.names("each/two", "variable").keys() == {"line", "index", "trigger", "data", "ports", "run"}
    assert editor.names("big", "function")["round"] == "round(value, ndigits=null)"
    assert editor.names("big", "field", of="trigger.customer") == {"name": "text", "boss": ""}
    assert editor.names("each/one", "field", of="line") == {"sku": ""}
    assert "summary" in editor.names("last", "field", of="ports.each")
    assert editor.preview("big", "trigger.id") == ("unknown", "No preview: run the flow to see trigger")
    assert editor.preview("big", "1 + 1") == ("value", "2")


def test_fields_and_values_come_from_the_latest_run_or_the_one_named(editor):
    first = editor.run()["run_id"]
    editor.run(INPUT | {"customer": {"name": "Rui"}})
    greeting = "Hi {{ trigger.customer.name }}"
    assert editor.preview("last", greeting, template=True) == ("value", "Hi Rui")
    assert editor.preview("last", greeting, template=True, run=first) == ("value", "Hi Ana")
    assert editor.preview(None, "[trigger.id]") == ("value", f"[{2**70}]")
    assert editor.names("big", "field", of="record", names=["record"]).keys() == {"n", "unit price"}
    assert editor.names("each/one", "field", of="line") == {"sku": "text", "note": "text"}
    assert editor.preview("each/two", "[data.code, line.sku, index]") == ("value", '["a", "a", 0]')
    assert editor.preview("each/", "two") == ("value", '{"code": "a"}')

    editor.document["steps"]["added"] = {"type": "data_filter", "from": "big"}
    assert editor.preview("added", "record.n", names=["record"]) == ("value", "100")
    assert editor.preview("added", "record.n")[0] == "error"
    assert editor.preview("key", "added") == ("unknown", "No preview: the run has no data for added")
    editor.document["on_failure"] = {"steps": {"tell": {"type": "noop"}}}
    assert editor.preview("on_failure/tell", "trigger.message")[0] == "unknown"


def test_a_preview_names_faults_and_is_short_however_large_the_value(editor):
    editor.run(query="")
    assert 'did you mean "customer"' in editor.preview("last", "trigger.custmer")[1]
    assert editor.preview("last", "{{ 1 +", template=True)[0] == "error"
    assert "did not keep this table" in editor.preview("big", "data")[1]
    editor.run()
    table = editor.ask("/drafts/preview", source="rows")
    assert (len(table["text"]), table["type"]) == (501, "table of 3,000")
    assert len(editor.preview(None, "[range(1000)] * 1000")[1]) == 501
    editor.document["steps"]["each"]["from"] = "line"
    editor.document["steps"]["each"]["steps"]["one"]["from"] = "line"
    assert editor.preview("each/one", "line")[0] == "unknown"


def test_a_preview_shows_no_secret_even_reshaped(editor):
    editor.run()
    assert editor.preview("last", "Bearer {{ secret('KEY') }}", template=True) == ("value", "Bearer ***")
    assert editor.preview("last", "[upper(key.key), ports.key.out.key[:3]]") == ("value", '["***", "***"]')
