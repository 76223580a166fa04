import json
from urllib.parse import quote

GREET = """\
# Says hello
steps:
  hello:
    type: set  # plain
    config: {values: {text: hi, id: 123456789012345678901234567890}}
output: "{{ hello.text }}"
"""
IN_PYTHON = """
from levada import Flow, step

def shout(text):
    return text.upper()

flow = Flow(step(shout))
"""


def save(server, file, opened, **more):
    return server.call("PUT", f"/files/{file}", {"version": opened["version"], "document": opened["document"]} | more)


def test_a_saved_change_is_one_line_and_the_next_run_has_it(serve, start):
    server = serve({"sub/greet.yaml": GREET})
    (path := server.folder / "sub/greet.yaml").chmod(0o640)
    first = start(server, "greet")
    opened = server.call("GET", "/files/sub/greet.yaml").json
    assert (opened["name"], opened["text"], opened["read_only"]) == ("greet", GREET, None)

    opened["document"]["steps"]["hello"]["config"]["values"]["text"] = "ho"
    saved = save(server, "sub/greet.yaml", opened, positions={"steps": {"x": 1.4, "y": 2}, "hello": {"x": 0, "y": -3}})
    assert server.wait_for(start(server, "greet"))["output"] == "ho"
    assert (path.read_text(), path.stat().st_mode & 0o777) == (GREET.replace("hi,", "ho,"), 0o640)
    layout = path.with_name("greet.layout.json").read_text()
    assert layout == '{\n  "hello": {"x": 0, "y": -3},\n  "steps": {"x": 1, "y": 2}\n}\n'
    assert saved.json == server.call("GET", "/files/sub/greet.yaml").json
    assert sorted(each.name for each in path.parent.iterdir()) == ["greet.layout.json", "greet.yaml"]

    as_run = server.call("GET", f"/runs/{first}/flow").json
    assert (as_run["text"], as_run["positions"]) == (GREET, json.loads(layout))
    assert as_run["read_only"]


def test_an_edit_on_the_disk_is_never_overwritten(serve):
    server = serve({"greet.yaml": GREET})
    opened = server.call("GET", "/files/greet.yaml").json
    (server.folder / "greet.yaml").write_text(GREET + "# mine\n")
    opened["document"]["description"] = "theirs"
    reply = save(server, "greet.yaml", opened, positions={"hello": {"x": 0, "y": 0}})
    assert (reply.status, reply.json["error"]["code"]) == (409, "conflict")
    assert {each.name: each.read_text() for each in server.folder.iterdir()} == {"greet.yaml": GREET + "# mine\n"}


def test_a_draft_with_problems_is_saved_and_the_last_good_one_serves(serve, start):
    server = serve({"greet.yaml": GREET})
    opened = server.call("GET", "/files/greet.yaml").json
    opened["document"]["steps"]["hello"]["type"] = "sett"
    (problem,) = save(server, "greet.yaml", opened).json["outline"]["problems"]
    assert (problem["step"], problem["trail"], problem["line"]) == ("hello", ["type"], 4)
    assert server.wait_for(start(server, "greet"))["output"] == "hi"


def test_a_check_outlines_every_step_and_places_each_problem(server):
    inner = {"say": {"type": "log", "config": {"message": "{{ item }} {{ ports.ask.true }}", "levl": 1}}}
    steps = {
        "odd": {"type": "nop"},
        "ask": {"type": "conditional_branch", "from": "trigger", "config": {"condition": "odd.ok"}},
        "each": {"type": "loop", "from": "{{ odd.rows }}", "steps": inner},
        "all": {"type": "merge", "from": ["each", "ask.true"]},
    }
    document = {"steps": steps, "timeout": "soon", "on_failure": {"steps": {"tell": {"type": "noop", "from": "no"}}}}
    outline = server.call("POST", "/drafts/check", {"file": "echo.yaml", "document": document}).json
    assert {(problem["step"], *problem["trail"]) for problem in outline["problems"]} == {
        ("odd", "type"),
        ("each/say", "config", "levl"),
        ("on_failure/tell", "from"),
        (None, "timeout"),
    }
    steps = outline["steps"]
    assert steps.keys() == {"odd", "ask", "each", "each/say", "all", "on_failure/tell"}
    assert steps["ask"]["ports"] == ["out", "true", "false", "error"]
    assert steps["each/say"]["reads"] == [{"step": "ask", "port": "true"}]
    assert steps["each"]["reads"] == [{"step": "odd", "port": "out"}]
    assert [[path for path in steps if steps[path][key]] for key in ("takes_body", "takes_many")] == [["each"], ["all"]]
    assert "same" in (server.folder / "echo.yaml").read_text()


def test_what_is_no_flow_of_the_folder_is_neither_shown_nor_written(serve, tmp_path):
    others = {"data.json": '{"a": 1}', ".hidden/a.yaml": GREET, "a.py": "x = 1", "a.layout.json": '{"steps": {}}'}
    server = serve({"greet.yaml": GREET, **others})
    (tmp_path / "outside.yaml").write_text(GREET)
    (server.folder / "linked").symlink_to(tmp_path)
    opened = server.call("GET", "/files/greet.yaml").json
    for file in [*others, "../outside.yaml", str(tmp_path / "outside.yaml"), "linked/outside.yaml", "none.yaml"]:
        assert server.call("GET", f"/files/{quote(file, safe='')}").status == 404, file
        assert save(server, quote(file, safe=""), opened).status == 404, file
    assert save(server, "greet.yaml", opened, document={"a": 1}).status == 422


def test_a_file_that_cannot_be_edited_says_why(serve, tmp_path):
    files = {"loud.flow.py": IN_PYTHON, "torn.yaml": "steps: {a: [", "twice.yaml": "steps: {}\nsteps: {}\n"}
    server = serve(files)
    (tmp_path / "outside.yaml").write_text(GREET)
    (server.folder / "link.yaml").symlink_to(tmp_path / "outside.yaml")
    opened = {file: server.call("GET", f"/files/{file}").json for file in [*files, "link.yaml"]}
    for (file, shown), word in zip(opened.items(), ["Python", "cannot be read", "line 2", "link"], strict=True):
        assert word in shown["read_only"]
        assert save(server, file, shown, document={"steps": {}}).json["error"]["code"] == "read_only"
    assert opened["torn.yaml"]["document"] is None
    assert "cannot be parsed" in opened["torn.yaml"]["outline"]["problems"][0]["message"]
    assert "shout" in opened["loud.flow.py"]["document"]["steps"]["shout"]["config"].values()
    (listed,) = (flow["file"] for flow in server.call("GET", "/flows").json["flows"] if flow["name"] == "loud")
    assert server.call("GET", f"/files/{listed}").json == opened["loud.flow.py"]


def test_every_example_makes_a_flow_that_runs(server, start):
    outputs = {}
    for example in server.call("GET", "/examples").json:
        made = server.call("POST", "/files", {"name": f"my_{example['name']}", "example": example["name"]}).json
        assert (made["outline"]["problems"], made["document"]["description"]) == ([], example["description"])
        status = "waiting" if example["name"] == "approval" else "succeeded"
        outputs[example["name"]] = server.wait_for(start(server, made["name"], {}), status).get("output")
    assert outputs == {
        "approval": None,
        "branching": {"shipping": 0},
        "loop": ["Hello, north", "Hello, south", "Hello, west"],
        "totals": [{"country": "ES", "revenue": 90}, {"country": "PT", "revenue": 184}],
    }


def test_a_new_flow_needs_a_name_that_is_free_and_plain(server):
    names = {"New one": 201, "echo": 409, "broken": 409, "../a": 422, "a.layout": 422, "": 422}
    assert {name: server.call("POST", "/files", {"name": name}).status for name in names} == names
    assert server.call("GET", "/files/New%20one.yaml").json["document"] == {"steps": {}}
    assert "retry" in server.call("GET", "/drafts/schema").json["step"]["properties"]


def test_a_copied_step_keeps_the_numbers_that_json_lacks(serve):
    text = "steps:\n  a:\n    type: set\n    config: {values: {all: [.inf, -.inf, .nan], suffix: '.inf'}}\n"
    server = serve({"ends.yaml": text})
    opened = server.call("GET", "/files/ends.yaml").json
    steps = opened["document"]["steps"]
    steps["b"] = steps["a"]

    saved = save(server, "ends.yaml", opened).json

    assert saved["text"].startswith(text)
    assert saved["text"].count("[.inf, -.inf, .nan]") == 2
    assert saved["document"]["steps"]["b"]["config"]["values"]["suffix"] == ".inf"
