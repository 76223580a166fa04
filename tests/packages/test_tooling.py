import json
import os
import shlex
import subprocess
import zipfile

import pytest
from services.compilers import c_compiler, rust_compiler, rust_compilers

import levada
from levada.packages.building import GUESTS, build
from levada.packages.starting import start

NUMBERED = [{"city": "Faro", "number": 10}, {"city": "Oslo", "number": 11}]
COMPILERS = {"c": ("CC", c_compiler), "rust": ("RUSTC", rust_compiler)}


@pytest.fixture
def with_compiler(monkeypatch):
    def choose(language):
        if language in COMPILERS:
            variable, find = COMPILERS[language]
            monkeypatch.setenv(variable, find())

    return choose


@pytest.fixture
def started(tmp_path, with_compiler):
    def new(language):
        with_compiler(language)
        start(tmp_path / "mine", language)
        return tmp_path / "mine"

    return new


@pytest.mark.parametrize(
    ("options", "output"),
    [
        ([], NUMBERED),
        (["--language", "python"], NUMBERED),
        (["--language", "c"], "Good morning, world!"),
        (["--language", "rust"], "Good morning, world!"),
    ],
    ids=["javascript", "python", "c", "rust"],
)
def test_the_commands_that_new_prints_lead_to_a_running_node(cli, with_compiler, options, output):
    with_compiler(options[1] if options else "javascript")
    made = cli("packages", "new", "my work/first-try", *options)
    assert made.returncode == 0, made.stderr

    printed = {}
    for line in made.stdout.partition("Next:\n")[2].splitlines():
        words = shlex.split(line)[1:]
        done = cli(*words)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "warning" not in done.stderr
        printed[words[0]] = done.stdout

    assert json.loads(printed["run"]) == output
    assert "1 passed" in printed["test"]


def test_a_line_that_a_node_logs_is_shown_once(started, cli):
    build(started("javascript"))

    shown = cli("run", "mine.yaml").stderr.splitlines()

    assert [line for line in shown if "numbered" in line] == ["numbering: numbered 2 rows"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [("9lives", "cannot name a package"), ("a.b", "cannot name a package"), ("sort", 'already a node "sort"')],
)
def test_new_refuses_a_name_that_no_flow_could_use(tmp_path, name, reason):
    with pytest.raises(levada.Invalid, match=reason):
        start(tmp_path / name, "javascript")

    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("taken", ["mine", "mine.yaml", "mine.zip"])
def test_new_writes_over_nothing(tmp_path, taken):
    (tmp_path / taken).write_text("precious")

    with pytest.raises(levada.Invalid, match=f"{taken} exists"):
        start(tmp_path / "mine", "javascript")

    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {taken: "precious"}


def test_build_inside_the_folder_names_the_zip_for_it(started, monkeypatch, tmp_path):
    monkeypatch.chdir(started("javascript"))

    assert build(".") == tmp_path / "mine.zip"
    with zipfile.ZipFile(tmp_path / "mine.zip") as built:
        assert sorted(built.namelist()) == ["manifest.json", "node.js"]


def test_build_wants_a_manifest(tmp_path):
    with pytest.raises(levada.Invalid, match=r"has no manifest\.json"):
        build(tmp_path)


def test_code_that_does_not_compile_leaves_the_last_zip(started, cli):
    folder = started("c")
    last = build(folder).read_bytes()
    (folder / "node.c").write_text("int broken(void) { return }\n")

    done = cli("packages", "build", "mine")

    assert done.returncode == 1
    assert "node.c:1:" in done.stderr
    assert "mine/node.c did not compile" in done.stderr
    assert folder.with_suffix(".zip").read_bytes() == last


def test_a_compiler_that_is_missing_is_named(tmp_path, monkeypatch):
    start(tmp_path / "mine", "c")
    monkeypatch.setenv("CC", str(tmp_path / "clang-99"))

    with pytest.raises(levada.Failure, match="clang-99 was not found; install it, or set CC"):
        build(tmp_path / "mine")


def test_a_rustc_without_the_target_says_how_to_get_it(started, monkeypatch, tmp_path):
    folder = started("rust")
    monkeypatch.setenv("RUSTC", shlex.join([os.environ["RUSTC"], f"--sysroot={tmp_path}"]))

    with pytest.raises(levada.Failure, match="rustup target add wasm32-wasip1"):
        build(folder)


def test_c_libraries_are_compiled_in(started, cli, tmp_path):
    folder = started("c")
    for library, name, letter in [(folder / "lib", "own", "o"), (tmp_path / "elsewhere", "other", "k")]:
        library.mkdir()
        (library / f"{name}.h").write_text(f"char {name}(void);\n")
        (library / f"{name}.c").write_text(f"char {name}(void) {{ return '{letter}'; }}\n")
    (folder / "node.c").write_text("""
        #include "levada.h"
        #include "other.h"
        #include "own.h"
        void on_event(LevadaEvent event, int port, const uint8_t *data, size_t size) {
          char text[] = {own(), other()};
          if (event == LEVADA_FINISH) levada_send(0, text, 2);
        }
    """)

    assert cli("packages", "build", "mine", "--library", "elsewhere").returncode == 0
    assert levada.load(tmp_path / "mine.yaml").run().output == "ok"


def test_the_rust_module_is_clean_on_every_rustc_here(started, tmp_path):
    folder = started("rust")
    for rustc in {os.path.realpath(path): path for path in rust_compilers()}.values():
        check = [rustc, "--edition=2021", "--crate-type=lib", "--emit=metadata", "-Dwarnings", folder / "node.rs"]
        done = subprocess.run(check, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


ECHO = """
mod levada;
use levada::Json;

#[derive(Default)]
struct Echo(Vec<Json>);

impl levada::Node for Echo {
    fn start(&mut self, step: &Json) -> levada::Result {
        Ok(self.0.extend_from_slice(step["inputs"].items()))
    }
    fn settings(&mut self, settings: &Json) -> levada::Result {
        self.0.push(settings["greeting"].clone());
        match settings["greeting"].as_str() {
            Some("error") => Err("it would not do".into()),
            Some("panic") => panic!("it could not be"),
            Some("Hello") => Ok(levada::change_settings(&Json::object([("greeting", "changed".into())]))),
            _ => Ok(()),
        }
    }
    fn input(&mut self, _: usize, _: &[u8]) -> levada::Result {
        Ok(self.0.push("input".into()))
    }
    fn batch(&mut self, _: usize, data: &[u8]) -> levada::Result {
        Ok(self.0.push(Json::parse(data)?))
    }
    fn end(&mut self, port: usize) -> levada::Result {
        Ok(self.0.push((port as i64).into()))
    }
    fn finish(&mut self) -> levada::Result {
        levada::log("finished");
        Ok(levada::send(0, Json::List(self.0.clone()).to_string()))
    }
}
levada::export!(Echo);
"""


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    """Runs a Rust node that gives a list of all that it was told."""
    folder = tmp_path_factory.mktemp("rust") / "echo"
    folder.mkdir()
    manifest = (GUESTS.parent / "skeletons" / "text.json").read_text()
    (folder / "manifest.json").write_text(manifest.replace("text/plain", "application/json"))
    (folder / "levada.rs").write_bytes((GUESTS / "levada.rs").read_bytes())
    (folder / "node.rs").write_text(ECHO)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUSTC", rust_compiler())
        archive = build(folder)
    step = {"type": "echo", "from": "{{ trigger.value }}", "config": {"greeting": "{{ trigger.greeting }}"}}
    flow = folder.with_suffix(".json")
    flow.write_text(json.dumps({"packages": [archive.name], "steps": {"echo": step}, "output": "{{ echo }}"}))
    return lambda greeting, value=1: levada.load(flow).run({"greeting": greeting, "value": value})


def test_a_rust_node_gets_each_event_and_may_change_its_settings(echo):
    assert echo("Hello", "value").output == ["in", "Hello", "changed", "input", "value", 0]


def test_json_passes_through_rust_unchanged(echo):
    value = {"text": 'é😀"\\/\n\t\x00\x1f', "": [[], {}, None, True, False], "numbers": [2**63 - 1, -1.5e-9, 0]}

    assert echo("Hi", value).output[-2] == value


@pytest.mark.parametrize(("greeting", "message"), [("error", "it would not do"), ("panic", "it could not be")])
def test_a_rust_error_or_panic_fails_the_step_with_its_message(echo, greeting, message):
    assert message in echo(greeting).error.message
