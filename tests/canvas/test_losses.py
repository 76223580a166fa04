"""What the editor must never change or lose unasked."""

import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect
from processes import eventually

FLOW = """\
steps:
  first:
    type: set
    config:
      values:
        big: 12345678901234567890123
        whole: 1.0
        small: 1.0e-7
        day: 2024-01-02
        codes: {other: a, "404": b, "200": c}
        text: old  # stays
  each:
    type: loop
    from: "{{ [first.big] }}"
    steps:
      say:
        type: log
        config: {message: old}
output: "{{ first.text }}"
"""
PLACES = {"first": {"x": 300, "y": 0}, "each": {"x": 600, "y": 0}}


@pytest.fixture
def file(server, request):
    file = server.folder / f"{request.node.name.removeprefix('test_')[:20]}.yaml"
    file.write_text(FLOW)
    return file


def field(page, step, name):
    page.locator(f'.react-flow__node[data-id="{step}"]').dispatch_event("click")
    return page.get_by_label(name, exact=True)


def save(page, file, keys="Control+s"):
    before = file.read_text()
    page.keyboard.press(keys)
    eventually(lambda: file.read_text() != before)
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    return file.read_text()


def test_a_setting_that_was_just_typed_is_all_that_a_save_or_a_run_changes(server, visit, file):
    page = visit(server, f"/edit/{file.name}")
    field(page, "first", "Values text").fill("new")
    assert save(page, file) == FLOW.replace("text: old", "text: new")
    field(page, "each/say", "Message").fill("new")
    assert save(page, file, "Control+Enter") == FLOW.replace("old", "new")
    assert not file.with_suffix(".layout.json").exists()


def test_a_step_that_was_moved_on_the_disk_meanwhile_stays_there(server, visit, file):
    (layout := file.with_suffix(".layout.json")).write_text(json.dumps(PLACES))
    page = visit(server, f"/edit/{file.name}")
    field(page, "first", "Step id").fill("start")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Unsaved changes")).to_be_visible()
    layout.write_text(json.dumps(PLACES | {"each": {"x": 640, "y": 320}}))
    save(page, file)
    places = json.loads(layout.read_text())
    assert (places["start"], places["each"], "first" in places) == (PLACES["first"], {"x": 640, "y": 320}, False)
    expect(page.locator('.react-flow__node[data-id="each"]')).to_have_css("transform", "matrix(1, 0, 0, 1, 640, 320)")


def test_a_rename_and_its_save_wait_for_the_nodes(server, visit, file):
    page, held = visit(server, "/secrets"), []
    page.route("**/nodes/registry", lambda route: held.append(route))
    page.goto(f"{server.url}/#/edit/{file.name}")
    field(page, "first", "Step id").fill("start")
    page.keyboard.press("Control+s")
    held[0].continue_()
    eventually(lambda: file.read_text() != FLOW)
    assert file.read_text() == FLOW.replace("first", "start")


def test_a_browser_that_would_round_numbers_is_refused(server, visit, file):
    page = visit(server, f"/edit/{file.name}")
    page.add_init_script("delete JSON.rawJSON")
    page.reload()
    expect(page.get_by_text("This browser is too old")).to_be_visible()
    expect(page.get_by_role("button")).to_have_count(0)


def test_a_cell_in_a_table_of_growing_settings_is_one_line(server, visit):
    shutil.copytree(Path(__file__).parents[2] / "examples/column_roles", server.folder / "harvest")
    text = (file := server.folder / "harvest/column_roles.yaml").read_text()
    eventually(lambda: server.call("GET", "/flows/column_roles").status == 200)
    page = visit(server, "/edit/harvest/column_roles.yaml")
    field(page, "marked", "Columns 1 Unit").fill("t")
    assert save(page, file) == text.replace("unit: kg", "unit: t", 1)
