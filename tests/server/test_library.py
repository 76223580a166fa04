import os
import time

import pytest

from levada.server import listings
from levada.server.library import Library

EMPTY = "steps: {}\n"
HOOKED = "triggers: [{webhook: {path: orders}}]\nsteps: {}\n"


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    return write_file


def test_flows_are_found_below_the_folder_and_nothing_else_is(tmp_path, write):
    write("a.yaml", EMPTY)
    write("deep/er/b.json", '{"steps": {}}')
    write("c.flow.py", "from levada import Flow, nodes\nflow = Flow(nodes.wait(delay_seconds=0))")
    write(".hidden/d.yaml", EMPTY)
    write("recipe.json", '{"steps": ["mix", "bake"]}')
    write("script.py", "raise SystemExit")

    library = Library(tmp_path)

    assert (sorted(library.flows), library.problems) == (["a", "b", "c"], {})


def test_a_reload_replaces_the_dict_and_only_on_a_change(tmp_path, write):
    write("a.yaml", EMPTY)
    library = Library(tmp_path)
    before = library.flows
    assert not library.refresh()
    assert library.flows is before

    write("a.yaml", EMPTY + "output: 2")

    assert library.refresh()
    assert (before["a"].keys.output, library.flows["a"].keys.output) == (None, 2)


@pytest.mark.parametrize("broken", ["steps: {a: {type: nope}}", "steps: {a: [", "", "nam"])
def test_a_broken_edit_leaves_the_last_good_version_until_it_is_mended(tmp_path, write, caplog, broken):
    write("sub/a.yaml", EMPTY + "output: 1")
    library = Library(tmp_path)

    write("sub/a.yaml", broken)
    library.refresh()
    assert (library.flows["a"].keys.output, list(library.problems)) == (1, ["sub/a.yaml"])
    assert "last good version" in caplog.text

    write("sub/a.yaml", EMPTY + "output: 22")
    library.refresh()
    assert (library.flows["a"].keys.output, library.problems) == (22, {})


def test_half_a_save_is_not_served_though_it_is_valid(tmp_path, write, monkeypatch):
    write("a.yaml", EMPTY + "output: 1")
    library = Library(tmp_path)
    write("a.yaml", EMPTY)
    monkeypatch.setattr(time, "sleep", lambda _: write("a.yaml", EMPTY + "output: 22"))

    library.refresh()

    assert library.flows["a"].keys.output == 1


def test_a_file_that_becomes_a_flow_is_served_until_it_is_removed(tmp_path, write):
    write("a.yaml", "")
    library = Library(tmp_path)

    write("a.yaml", EMPTY)
    library.refresh()
    assert list(library.flows) == ["a"]

    (tmp_path / "a.yaml").unlink()
    library.refresh()
    assert library.flows == {}


@pytest.mark.parametrize(("text", "claim"), [("name: same\n" + EMPTY, 'name "same"'), (HOOKED, 'path "orders"')])
def test_of_two_that_clash_the_one_serving_stays_until_it_goes(tmp_path, write, text, claim):
    write("z.yaml", text)
    library = Library(tmp_path)

    write("a.yaml", text)
    library.refresh()
    assert [flow.path.name for flow in library.flows.values()] == ["z.yaml"]
    assert f"{claim} is taken by z.yaml" in library.problems["a.yaml"][0].message

    (tmp_path / "z.yaml").unlink()
    library.refresh()
    assert ([flow.path.name for flow in library.flows.values()], library.problems) == (["a.yaml"], {})


def test_a_file_in_a_watched_folder_is_never_loaded(tmp_path, write):
    write("watch.yaml", "triggers: [{file: {path: 'inbox/*.csv'}}]\n" + EMPTY)
    write("inbox/a.json", '{"steps": {}}')
    write("inbox/b.flow.py", f"open({str(tmp_path / 'ran')!r}, 'w').close()")

    library = Library(tmp_path)

    assert (list(library.flows), sorted(library.problems)) == (["watch"], ["inbox/a.json", "inbox/b.flow.py"])
    assert not (tmp_path / "ran").exists()


def test_a_look_does_not_touch_every_data_file(tmp_path, write, monkeypatch):
    monkeypatch.setattr(listings, "COARSEST_CLOCK_NS", 0)
    for number in range(3000):
        write(f"data/{number}.json", "{}")
    library = Library(tmp_path)
    looked_at, stat = [], os.stat
    monkeypatch.setattr(os, "stat", lambda path, **options: looked_at.append(path) or stat(path, **options))

    library.refresh()

    assert 0 < len(looked_at) < 1100
