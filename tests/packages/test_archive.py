"""Packages as files: opening, installing, naming in flows, pinning to runs, and serving."""

import json
import shutil
import stat
import subprocess
import sys
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import pytest
from processes import engine_to_kill, eventually

import levada
from levada import nodes
from levada.packages import installed
from levada.packages.package import from_content, open_package
from levada.problems import Invalid
from levada.sdk.engines import current_store
from levada.store.pruning import prune


def port(name, format="application/json"):
    return {"name": name, "specification": {"transport": "Buffer", "data_format": format}}


def node(**keys):
    about = {"name": "Stamp", "description": "Stamps", "author": "Levada", "version": "1.0.0", "module": "node"}
    return {"V1": about | {"settings": [], "inputs": [port("Value")], "outputs": [port("Stamped")]} | keys}


SINGLE = json.dumps({"NodeType": node()})
SEVERAL = json.dumps({"NodeType": {"stamp": node(), "seal": node()}})
SCRIPTS = {
    "js": "function batch(node, port, data) {{ node.send(0, `{0} ${{data}}`); }}",
    "py": "def batch(node, port, data):\n    node.send(0, f'{0} {{data}}')\n",
}
FLOW = "packages: [tools.zip]\nsteps: {a: {type: tools, from: trigger}}\noutput: '{{ a }}'"
WAITING = """
    packages: [tools.zip]
    steps:
      before: {type: tools, from: trigger}
      ask: {type: human_approval, after: before}
      then: {type: tools, from: trigger, after: ask.approved}
    output: "{{ [before, then] }}"
"""


@pytest.fixture
def write_zip(tmp_path):
    def write(members, name="tools.zip"):
        with ZipFile(tmp_path / "draft", "w", ZIP_DEFLATED) as archive:
            for member, content in members.items():
                archive.writestr(member, content)
        return (tmp_path / "draft").replace(tmp_path / name)

    return write


@pytest.fixture
def stamper(write_zip):
    """A package whose nodes put a word before their input."""

    def write(word="old", language="js", manifest=SINGLE, name="tools.zip"):
        return write_zip({"manifest.json": manifest, f"node.{language}": SCRIPTS[language].format(word)}, name)

    return write


def test_a_folder_and_its_zips_are_one_version(write_package, write_zip):
    folder = write_package(
        SINGLE, {"node.js": "", "lib/a.txt": "a", ".DS_Store": "", "__pycache__/x.pyc": ""}, "my-tools"
    )
    members = {"top/": "", "top/node.js": "", "top/lib/a.txt": "a", "top/manifest.json": SINGLE, "__MACOSX/top/._a": ""}
    package = open_package(folder)
    assert package.name == "my_tools"
    assert open_package(write_zip(members, "my_tools.zip")).digest == package.digest
    assert from_content("my_tools", package.content).digest == package.digest
    root = package.unpacked()
    assert {str(file.relative_to(root)) for file in root.rglob("*.*")} == {"manifest.json", "node.js", "lib/a.txt"}
    (folder / "lib/a.txt").write_text("b")
    assert open_package(folder).digest != package.digest


def link():
    member = ZipInfo("link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({"../out.txt": ""}, "leads out of the package"),
        ({"a\\..\\..\\out.txt": ""}, "leads out of the package"),
        ({"/out.txt": ""}, "leads out of the package"),
        ({link(): "node.js"}, "is a link"),
        ({"zeros": bytes(40 << 20)}, "unpacks to"),
        ({"./node.js": ""}, "twice"),
        ({"node.js/inner": ""}, "both as a file and as a folder"),
        ({"n" * 300: ""}, "too long"),
        ({"node.py": ""}, "keep one"),
        ({"manifest.json": '{\n  "NodeType": ]'}, "manifest.json:2:15"),
        ({"manifest.json": b'{\n "\xe9"'}, "manifest.json:2:3: the file is not in UTF-8"),
        ({"manifest.json": json.dumps({"NodeType": node(module="other")})}, 'no file for the module "other"'),
    ],
)
def test_a_bad_zip_is_refused(write_zip, members, reason):
    with pytest.raises(Invalid, match=reason):
        open_package(write_zip({"manifest.json": SINGLE, "node.js": ""} | members))


def test_a_folder_with_a_link_is_refused(write_package):
    folder = write_package(SINGLE, {"node.js": ""})
    (folder / "lib").symlink_to(folder.parent)
    with pytest.raises(Invalid, match='"lib", which is a link'):
        open_package(folder)


def test_a_refused_package_installs_nothing(cli, write_zip, home):
    done = cli("packages", "install", write_zip({"manifest.json": SINGLE, "node.js": "", "../out.txt": ""}))
    assert (done.returncode, "leads out" in done.stderr) == (2, True)
    assert not list(home.iterdir())


def test_packages_are_installed_listed_and_removed(cli, stamper):
    assert "tools.stamp, tools.seal" in cli("packages", "install", stamper(manifest=SEVERAL)).stdout
    [entry] = json.loads(cli("packages", "list", "--json").stdout)
    assert (entry["name"], entry["versions"], entry["runtimes"]) == ("tools", ["1.0.0"], ["javascript"])
    assert "tools.seal" in cli("nodes", "list").stdout
    assert '"const": "tools.seal"' in cli("schema").stdout
    assert cli("packages", "remove", "tools").returncode == 0
    assert cli("packages", "list").stdout == ""
    assert cli("packages", "remove", "../levada").returncode == 2


def test_an_installed_package_needs_no_naming(stamper, run_flow):
    installed.install(open_package(stamper(manifest=SEVERAL)))
    assert run_flow("steps: {a: {type: tools.seal, from: trigger}}\noutput: '{{ a }}'", "x").output == "old x"
    assert levada.Flow(nodes.tools.stamp()).run("x").output == "old x"
    assert levada.run_node("tools.stamp", input="x").outputs["out"] == "old x"
    with pytest.raises(Invalid, match=r'did you mean "tools\.seal"'):
        run_flow("steps: {a: {type: tools.sael}}")


def test_a_named_package_is_used_in_place_of_an_installed_one(stamper):
    installed.install(open_package(stamper("old")))
    assert levada.Flow(levada.step("tools"), packages=[stamper("new")]).run("x").output == "new x"


def test_a_name_that_is_taken_is_refused(stamper, run_flow):
    with pytest.raises(Invalid, match='"sort" is taken'):
        installed.install(open_package(stamper(name="sort.zip")))
    with pytest.raises(Invalid, match='"sort" is taken'):
        run_flow("packages: [sort.zip]\nsteps: {}")
    stamper(name="my-tools.zip"), stamper(name="my_tools.zip")
    with pytest.raises(Invalid, match='two packages have the name "my_tools"'):
        run_flow("packages: [my-tools.zip, my_tools.zip]\nsteps: {}")


def test_a_missing_package_is_one_problem_with_its_place(run_flow):
    with pytest.raises(Invalid, match="there is no package") as caught:
        run_flow(FLOW)
    assert [(problem.line, problem.column) for problem in caught.value.problems] == [(1, 12)]


def test_python_runs_only_in_the_installed_version(stamper, run_flow):
    path = stamper("old", "py")
    with pytest.raises(Invalid, match="if you trust it"):
        run_flow(FLOW, "x")
    installed.install(open_package(path))
    assert run_flow(FLOW, "x").output == "old x"
    stamper("new", "py")
    with pytest.raises(Invalid, match="if you trust it"):
        run_flow(FLOW, "x")


def test_a_flow_without_packages_imports_none_of_their_code(write_flow):
    path = write_flow("steps: {a: {type: noop}}")
    program = f"import levada, sys; levada.load({str(path)!r}).run(); print('levada.packages' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def start_and_approve(cli, flow):
    waiting = cli("run", flow, "--input", '"x"', "--json")
    assert waiting.returncode == 3, waiting.stderr
    run_id = json.loads(waiting.stdout)["run_id"]
    assert cli("approve", run_id, "ask").returncode == 0
    return run_id


def resumed(cli, run_id, *options):
    done = cli("resume", run_id, "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["output"]


def test_a_killed_run_resumes_with_its_version_once_the_zip_is_gone(either_store, cli, stamper, write_flow, home):
    path = stamper("old")
    flow = write_flow(
        """
        packages: [tools.zip]
        steps:
          stall:
            type: python_function
            config:
              code: |
                import pathlib, time
                def run():
                    mark = pathlib.Path(MARK)
                    if not mark.exists():
                        mark.touch()
                        time.sleep(60)
          then: {type: tools, from: "{{ 'x' }}", after: stall}
        output: "{{ then }}"
    """.replace("MARK", repr(str(path.with_name("mark"))))
    )
    with engine_to_kill(flow):
        assert eventually(path.with_name("mark").exists)
    path.unlink()
    shutil.rmtree(home / "cache", ignore_errors=True)
    [row] = current_store().runs.unended()
    assert eventually(lambda: not current_store().owners.is_alive(row.owner))
    assert resumed(cli, row.id) == "old x"


def test_a_waiting_run_keeps_its_version_unless_asked_for_the_latest(either_store, cli, stamper, write_flow):
    stamper("old")
    kept, renewed = (start_and_approve(cli, write_flow(WAITING)) for _ in range(2))
    stamper("new")
    assert resumed(cli, kept) == ["old x", "old x"]
    assert resumed(cli, renewed, "--latest") == ["new x", "new x"]


def test_a_python_flow_keeps_its_version(cli, stamper, write_flow):
    path = stamper("old")
    text = """
        from levada import Flow, nodes, step
        ask = nodes.human_approval("ask")
        flow = Flow(ask, "trigger" >> step("tools").options(after=ask), packages=["tools.zip"])
    """
    run_id = start_and_approve(cli, write_flow(text, "a.flow.py"))
    path.unlink()
    assert resumed(cli, run_id) == "old x"


def test_an_upgrade_leaves_runs_their_python_and_a_removal_does_not(cli, stamper, write_flow):
    installed.install(open_package(stamper("old", "py")))
    flow = write_flow(WAITING.replace("packages: [tools.zip]", ""))
    kept, stopped = (start_and_approve(cli, flow) for _ in range(2))
    installed.install(open_package(stamper("new", "py")))
    assert resumed(cli, kept) == ["old x", "old x"]
    installed.remove("tools")
    assert "if you trust it" in cli("resume", stopped).stderr


def test_the_store_keeps_a_package_as_long_as_a_run_needs_it(either_store, stamper, write_flow):
    def kept():
        return len(current_store().database.read("SELECT digest FROM packages"))

    stamper("old")
    flow = levada.load(write_flow(FLOW))
    flow.run("x"), flow.run("y")
    prune(current_store(), 3600)
    assert kept() == 1
    prune(current_store(), 0)
    assert kept() == 0
    flow.run("x")
    assert kept() == 1


def served_output(server):
    return server.wait_for(server.call("POST", "/flows/flow/runs", json="x").json["run_id"])["output"]


def test_the_server_follows_a_package(serve):
    files = {"tools/manifest.json": SINGLE, "flow.yaml": FLOW.replace(".zip", "")}
    server = serve(files)
    assert list(server.call("GET", "/flows").json["problems"]) == ["flow.yaml"]
    (server.folder / "tools/node.js").write_text(SCRIPTS["js"].format("old"))
    assert eventually(lambda: server.call("GET", "/flows/flow").status == 200)
    assert served_output(server) == "old x"
    assert "tools" in [entry["type"] for entry in server.call("GET", "/nodes/registry").json]
    (server.folder / "tools/node.js").write_text(SCRIPTS["js"].format("newer"))
    assert eventually(lambda: served_output(server) == "newer x")


def test_the_server_drops_a_flow_whose_python_is_removed(serve, stamper):
    installed.install(open_package(stamper("old", "py")))
    server = serve({"flow.yaml": FLOW.replace("packages: [tools.zip]", "")})
    assert served_output(server) == "old x"
    installed.remove("tools")
    assert eventually(lambda: server.call("GET", "/flows/flow").status == 404)


def test_a_node_makes_its_settings_from_columns(serve, write_package):
    seen = {"name": "Seen", "setting_type": {"type": "TextInput", "default": ""}}
    rows = [port("Rows", "application/vnd.apache.arrow.stream")]
    module = """
        def input(node, port, columns):
            node.change_settings({"seen": ", ".join(f"{each.name}: {each.type}" for each in columns)})
    """
    manifest = {"NodeType": node(settings=[seen], inputs=rows, outputs=rows)}
    installed.install(open_package(write_package(manifest, {"node.py": module})))
    flow = """
        steps:
          listed: {type: tools, from: trigger}
          rows: {type: file_reader, config: {path: rows.csv}}
          read: {type: tools, from: rows}
    """
    server = serve({"flow.yaml": flow, "rows.csv": "day\n2026-01-02\n"})

    def ask(type="tools", **body):
        answer = server.call("POST", f"/nodes/{type}/settings", json={"flow": "flow"} | body)
        return answer.json["config"] if answer.status == 200 else answer.status

    columns = [{"name": "id", "type": "BIGINT"}, {"name": "prices", "type": "DECIMAL(5,2)[]"}]
    assert ask(columns={"in": columns}) == {"seen": "id: int64, prices: list<l: decimal128(5, 2)>"}
    run = server.wait_for(server.call("POST", "/flows/flow/runs", json=[{"n": 1}]).json["run_id"])["run_id"]
    assert ask(run=run, step="listed") == {"seen": "n: int64"}
    assert ask(run=run, step="read") == {"seen": "day: date32[day]"}
    assert ask("limit", config={"count": 3}) == {"count": 3}
    assert [ask("nothing"), ask("os:system"), ask(flow="other"), ask(run=run, step="other")] == [404] * 4
    assert ask(columns={"in": [{"name": "id", "type": "INT); SELECT (1"}]}) == 422
    assert [ask(run=run), ask(config={"sen": 1}), ask(columns={"other": columns})] == [422] * 3
