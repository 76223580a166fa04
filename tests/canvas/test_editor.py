"""Editing flows on the canvas, and what that does to their files."""

import re

import pytest
from playwright.sync_api import expect

GREETING = """\
# Says hello.
steps:
  # Who is greeted.
  person:
    type: set
    config:
      values: {name: Ana, number: 12345678901234567890123}
  check:
    type: conditional_branch
    from: person
    label: Is it Ana?  # or another
    config:
      condition: person.name == "person"
output: "{{ person.name }}"
"""


@pytest.fixture
def file(server, request):
    file = server.folder / f"{request.node.name.removeprefix('test_')[:20]}.yaml"
    file.write_text(GREETING)
    return file


@pytest.fixture
def page(server, visit, file):
    return visit(server, f"/edit/{file.name}")


def replace(file, text):
    """In one move: the page looks at the file now and then, and must not find it empty."""
    (aside := file.with_suffix(".new")).write_text(text)
    aside.replace(file)


def card(page, path):
    return page.locator(f'[data-step="{path}"]')


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, name):
    return page.get_by_role("textbox", name=re.compile(f"^{name}$", re.IGNORECASE))


def select(page, path):
    card(page, path).click()
    expect(page.get_by_role("heading", name="Settings", exact=True)).to_be_visible()


def save(page):
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()


def rename(page, name):
    field(page, "Step id").fill(name)
    page.keyboard.press("Enter")


def pick(page, node, name):
    page.get_by_role("combobox", name="Search nodes").fill(node)
    expect(page.get_by_role("dialog").get_by_role("option", selected=True)).to_have_accessible_name(node)
    page.keyboard.press("Enter")
    rename(page, name)
    expect(card(page, name)).to_be_visible()


def draw(page, source, target):
    # The view moves to a new step; a trial waits for it to come to rest.
    expect(card(page, target)).to_be_in_viewport(ratio=0.99)
    card(page, target).hover(trial=True)
    card(page, source).locator('[data-handleid="out:out"]').hover()
    page.mouse.down()
    card(page, target).hover(force=True)
    page.mouse.up()


def test_renaming_a_step_changes_only_the_places_that_name_it(page, file):
    select(page, "person")
    rename(page, "check")
    expect(page.get_by_text('Another step is called "check"')).to_be_visible()
    rename(page, "guest")
    save(page)
    assert file.read_text() == re.sub(r'(?<!")person', "guest", GREETING)


def test_steps_are_copied_deleted_and_brought_back_by_keys(page, file):
    draw(page, "check", "person")
    expect(page.get_by_text("That would make a cycle")).to_be_visible()

    select(page, "person")
    page.keyboard.press("Control+c")
    page.keyboard.press("Delete")
    expect(page.locator("summary", has_text='uses the name "person"')).to_be_visible()
    page.keyboard.press("Control+z")
    expect(page.get_by_text("No problems")).to_be_visible()
    expect(button(page, "Save")).to_be_disabled()

    page.keyboard.press("Control+v")
    expect(card(page, "person_2")).to_be_visible()
    save(page)
    assert file.read_text().count("12345678901234567890123") == 2


def test_edits_on_disk_are_followed_and_never_overwritten(page, file):
    card(page, "check").click()
    replace(file, GREETING.replace("Is it Ana?", "From disk"))
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(card(page, "check")).to_contain_text("From disk")

    field(page, "label").fill("Mine")
    page.get_by_role("link", name="History").last.click()
    expect(page.get_by_text(f"{file.name} is not saved")).to_be_visible()
    page.go_back()
    expect(card(page, "check")).to_contain_text("Mine")

    theirs = GREETING.replace("Is it Ana?", "Theirs").replace("name: Ana", "name: Rui") + "# The end.\n"
    replace(file, theirs)
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("Both changed steps › check › label")  # noqa: RUF001
    assert file.read_text() == theirs
    page.get_by_role("radio", name="Yours").check()
    button(page, "Combine and save").click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert file.read_text() == theirs.replace("Theirs", "Mine")


def test_a_step_is_added_for_when_the_flow_fails(page, file):
    button(page, "Add a step for when the flow fails").click()
    page.get_by_role("option", name="noop").click()
    save(page)
    assert "on_failure:\n  steps:\n    noop:\n      type: noop\n      from: trigger\n" in file.read_text()


def test_a_file_that_cannot_be_parsed_is_shown_as_text_until_it_is_mended(server, visit, file):
    file.write_text("steps: [<b>\n")
    page = visit(server, f"/edit/{file.name}")
    expect(page.get_by_role("region", name="Source")).to_have_text("steps: [<b>")
    expect(button(page, "Save")).to_have_count(0)
    replace(file, GREETING)
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(card(page, "person")).to_be_visible()
    expect(button(page, "Undo")).to_be_disabled()


def test_a_python_flow_is_shown_and_cannot_be_edited(serve, visit):
    server = serve({"plain.flow.py": "from levada import Flow, nodes\n\nflow = Flow(nodes.noop())\n"})
    page = visit(server, "/edit/plain.flow.py")
    card(page, "noop").click()
    page.keyboard.press("Delete")
    expect(field(page, "Step id")).to_be_disabled()
    expect(button(page, "Add step")).to_have_count(0)


def test_a_branching_flow_is_built_from_nothing_saved_and_run(server, visit):
    page = visit(server)
    button(page, "New flow").first.click()
    field(page, "Name").fill("order")
    button(page, "Create").click()

    button(page, "Add the first step").click()
    pick(page, "conditional_branch", "check")
    button(page, "Condition").click()
    field(page, "condition").fill("data.amount > 100")
    for port, name in [("true", "large"), ("false", "small")]:
        button(page, f"Add a step after check.{port}").click()
        pick(page, "noop", name)
    button(page, "Add step").click()
    pick(page, "merge", "either")
    draw(page, "large", "either")
    expect(page.get_by_text("No problems")).to_be_visible()

    button(page, "Run").click()
    field(page, "Input").fill('{"amount": 500}')
    button(page, "Start run").click()
    expect(page.get_by_role("status", name="Status of the run")).to_have_text("succeeded")
    button(page, "Fit the flow").click()
    for name, status in [("large", "succeeded"), ("small", "skipped"), ("either", "succeeded")]:
        expect(card(page, name).get_by_role("img", name=status)).to_be_in_viewport()

    assert (server.folder / "order.yaml").read_text().endswith(BUILT)
    assert "either" in (server.folder / "order.layout.json").read_text()


BUILT = """\
steps:
  check:
    type: conditional_branch
    from: trigger
    config:
      condition: data.amount > 100
  large:
    type: noop
    from: check.true
  small:
    type: noop
    from: check.false
  either:
    type: merge
    from: [small, large]
"""
