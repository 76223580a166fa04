import subprocess
import sys
import textwrap
import threading
from datetime import UTC, datetime
from typing import Literal

import pytest

import levada
from levada.node import Duration, FilePath, NameList, Node, PositiveInt, Rate, RowExpression, Settings, Trusted, docs
from levada.sdk.engines import current_store


class Wrap(Node, type="test_wrap", effect="pure"):
    """Break text into lines."""

    width: PositiveInt = 80
    """Longest line."""

    def run(self, text: str) -> list[str]:
        assert threading.current_thread() is not threading.main_thread()
        return textwrap.wrap(text, self.width)


class Rule(Settings):
    test: RowExpression


class Typed(Node, type="test_typed", effect="pure"):
    flag: bool = True
    count: int = 0
    ratio: float = 0
    text: str = ""
    pause: Duration = 0
    rate: Rate = 1
    names: NameList = []
    mode: Literal["a", "b"] = "a"
    at: datetime | None = None
    path: FilePath | None = None
    rules: list[Rule] = []

    def run(self):
        return {name: getattr(self, name) for name in self.__struct_fields__ if name != "rules"} | {
            "path": self.path and str(self.path)
        }


def test_a_node_can_be_called_without_the_engine():
    assert Wrap(width=7).width == 7
    assert Wrap.declaration.category == "custom"


def test_a_plain_def_runs_off_the_event_loop():
    assert levada.run_node("test_wrap", {"width": 7}, "one two three").outputs == {"out": ["one two", "three"]}


def test_the_input_is_held_against_its_annotation():
    result = levada.run_node("test_wrap", {}, ["one"])
    assert (result.error_type, result.error) == ("invalid_data", 'the step needs "input" to be text, not a list')


def test_the_declaration_gives_the_schema():
    assert docs.entry(Wrap)["settings"]["properties"] == {
        "width": {"type": "integer", "exclusiveMinimum": 0, "default": 80, "description": "Longest line."}
    }


def test_a_type_name_cannot_be_taken_twice():
    with pytest.raises(TypeError, match="taken"):

        class Other(Node, type="sort"):
            def run(self): ...


@pytest.mark.parametrize("templated", [False, True])
@pytest.mark.parametrize(
    ("name", "given", "read"),
    [
        ("flag", "OFF", False),
        ("flag", 0, False),
        ("count", " 5", 5),
        ("count", 5.0, 5),
        ("ratio", "0.5", 0.5),
        ("text", 7, "7"),
        ("pause", "1h30m", 5400),
        ("pause", "250ms", 0.25),
        ("rate", "120/min", 2),
        ("names", "a, b", ["a", "b"]),
        ("at", "2027-01-04T10:00:00Z", datetime(2027, 1, 4, 10, tzinfo=UTC)),
    ],
)
def test_a_setting_takes_the_text_form_of_its_type(name, given, read, templated):
    result = levada.run_node("test_typed", {name: "{{ data }}" if templated else given}, given)
    assert result.outputs["out"][name] == read


@pytest.mark.parametrize("templated", [False, True])
@pytest.mark.parametrize(
    ("name", "given"),
    [("flag", "maybe"), ("flag", 2), ("count", 2.5), ("count", True), ("ratio", "nan"), ("pause", -1), ("mode", "c")],
)
def test_anything_else_is_an_error_and_never_the_default(name, given, templated):
    result = levada.run_node("test_typed", {name: "{{ data }}" if templated else given}, given)
    assert result.error_type == "invalid_config"
    assert name in result.error


def test_an_expression_is_never_taken_from_data():
    assert "never from data" in levada.run_node("test_typed", {"rules": "{{ data }}"}, [{"test": "true"}]).error


@pytest.mark.parametrize(
    ("path", "name", "stays"),
    [
        ("out/{{ data }}.csv", "2027/a", True),
        ("../common/{{ data }}", "a", True),
        ("{{ run.folder }}/../{{ data }}", "a", True),
        ("out/{{ data }}.csv", "../a", False),
        ("out/day-{{ data }}", "x/../../a", False),
        ("{{ data }}", "/etc/hosts", False),
        ("{{ data }}/a", "..", False),
    ],
)
def test_data_in_a_path_stays_in_the_folder_written_before_it(path, name, stays):
    result = levada.run_node("test_typed", {"path": path}, name)
    assert result.success == stays
    assert stays or "must stay within" in result.error


def test_a_flow_loads_only_the_nodes_and_libraries_that_it_uses(write_flow):
    path = write_flow("steps: {a: {type: set, config: {values: {x: '{{ 1 + 1 }}'}}}}")
    script = f"import sys, levada; levada.load({str(path)!r}).run().raise_for_status(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in modules if name.count(".") == 3 and ".nodes." in name] == ["levada.nodes.data.set"]
    assert not {"duckdb", "pyarrow", "rich", "aiohttp", "jsonschema_rs", "cryptography"} & set(modules)


def test_a_nodes_prints_go_to_the_log_and_its_frame_becomes_a_table(run_flow, capsys):
    class Framed(Node, type="test_framed", effect="pure"):
        def run(self):
            import pandas as pd

            print("made it")
            return pd.DataFrame({"n": [1, 2]})

    run = run_flow("steps: {a: {type: test_framed}}\noutput: '{{ a }}'")
    assert (run.output, capsys.readouterr().out) == ([{"n": 1}, {"n": 2}], "")
    assert [line.message for line in current_store().history(run.id).logs] == ["made it"]


def test_a_mixin_lends_its_settings_beside_those_of_another_base():
    class Login(Settings, mixin=True):
        host: Trusted
        """Where."""
        port: int = 22

        def address(self):
            return f"{self.host}:{self.port}"

    class Paged(Node):
        size: int = 10

    class Listing(Login, Paged, type="mixed_listing", effect="pure"):
        def run(self):
            return f"{self.address()}/{self.size}"

    assert levada.run_node("mixed_listing", {"host": "a", "size": 3}).outputs["out"] == "a:22/3"
    settings = docs.entry(Listing)["settings"]
    assert (settings["required"], settings["properties"]["host"]["description"]) == (["host"], "Where.")
