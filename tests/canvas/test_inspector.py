"""The forms that the inspector makes from schemas."""

import json
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from levada.data.values import to_json
from levada.flow.catalog import every_node
from levada.node.docs import entry

EXAMPLES = Path(__file__).parents[2] / "examples"

# In the page, since there are hundreds of steps. Gives the titles of each step's settings, with all of them unfolded.
OPEN_EACH = """async (ids) => {
  const until = async (find) => {
    for (const end = Date.now() + 20000; !find(); await new Promise((go) => setTimeout(go)))
      if (Date.now() > end) throw new Error(`never came: ${find}`);
    return find();
  };
  const titles = {};
  for (const id of ids) {
    (await until(() => document.querySelector(`.react-flow__node[data-id="${id}"]`))).click();
    await until(() => document.querySelector('[aria-label="Step id"]')?.value === id);
    const form = await until(() => document.querySelector(".inspector-part > .form"));
    for (const more of form.querySelectorAll(".form-more")) more.click();
    await until(() => !form.querySelector('.form-more[aria-expanded="false"]'));
    const own = ":scope > .form-group > :is(.form-field, .form-choice)";
    titles[id] = [...form.querySelectorAll(own)].flatMap((part) =>
      [...part.querySelectorAll(":scope > .form-heading > .form-title, :scope.form-choice > button")]
        .map((title) => title.firstChild.textContent.toLowerCase().replaceAll(" ", "_")));
  }
  return titles;
}"""


class Editing:
    def __init__(self, server, page, file):
        self.server, self.page, self.path = server, page, server.folder / file
        self.form = page.locator(".inspector")

    def select(self, step):
        self.page.locator(f'.react-flow__node[data-id="{step}"]').dispatch_event("click")
        expect(self.field("Step id")).to_have_value(step)

    def field(self, name):
        return self.form.get_by_label(name, exact=True)

    def press(self, name):
        self.form.get_by_role("button", name=name).first.click()

    def saved(self):
        expect(self.page.get_by_text("Unsaved changes")).to_be_visible()
        self.page.keyboard.press("Control+s")
        expect(self.page.get_by_text("Saved", exact=True)).to_be_visible()
        return yaml.safe_load(self.path.read_text())


@pytest.fixture
def edit(serve, visit):
    def edit(text, file="flow.yaml", beside=None):
        server = serve({file: text} | (beside or {}))
        return Editing(server, visit(server, f"/edit/{file}"), file)

    return edit


def test_every_node_shows_all_its_settings_with_each_example_and_changes_none(edit):
    steps, settings = {}, {}
    for node in every_node():
        known = entry(node)
        if not node.__module__.startswith("levada.nodes."):
            continue
        for at, config in enumerate([{}, *(example.config for example in node.examples if example.config)]):
            steps[id := f"{known['type']}_{at}"] = {"type": known["type"], "config": json.loads(to_json(config))}
            settings[id] = set(known["settings"]["properties"])
    editing = edit(json.dumps({"steps": steps}), "all.json")
    # Drawing hundreds of cards at each selection is slow, and no part of this test.
    editing.page.add_style_tag(content=".react-flow__viewport { content-visibility: hidden }")

    titles = editing.page.evaluate(OPEN_EACH, list(steps))

    assert {id: set(shown) for id, shown in titles.items()} == settings
    editing.field("Label").fill("last")
    steps[id]["label"] = "last"
    editing.saved()
    assert json.loads(editing.path.read_text()) == {"steps": steps}


def test_settings_are_written_as_typed_and_the_rest_are_left_alone(edit):
    editing = edit("""
        steps:
          fetch:
            type: http_fetch
            config: {url: "https://example.com", timeout: 5, query: {odd: null}, methdo: [1]}
    """)
    assert editing.server.call("PUT", "/secrets/shop", {"value": "hush"}).status == 204
    editing.select("fetch")
    misspelt = editing.form.locator(".form-field", has_text="methdo").first
    expect(misspelt.locator(".form-problem")).to_contain_text('did you mean "method"?')

    editing.press("Unset Timeout")
    editing.press("More settings")
    editing.field("Write Method as").select_option("Template")
    editing.field("Method").fill("{{ trigger.verb }}")
    editing.press("Set up Auth")
    editing.field("Auth Bearer").select_option("shop")
    editing.field("Write Query as").select_option("Template")
    editing.field("Write Query as").select_option("Mapping")
    editing.press("Add to Query")
    editing.field("Name 2 in Query").fill("since")
    editing.page.keyboard.press("Enter")
    editing.field("Write Query since as").select_option("Number")
    editing.field("Query since").press_sequentially("12345678901234567891")
    editing.field("Query odd").fill("[not JSON")
    expect(editing.form).to_contain_text("Not applied")

    assert editing.saved()["steps"]["fetch"]["config"] == {
        "url": "https://example.com",
        "query": {"odd": None, "since": 12345678901234567891},
        "methdo": [1],
        "method": "{{ trigger.verb }}",
        "auth": {"bearer": "secret:shop"},
    }


def test_conditions_variants_and_triggers_are_built_from_controls(edit):
    editing = edit("""
        steps:
          big: {type: conditional_branch, from: trigger}
          tidy: {type: data_normalizer, from: trigger, config: {rules: [{action: trim, field: a, characters: x}]}}
    """)
    editing.press("Triggers section")
    editing.press("Add to Triggers")
    editing.press("Webhook")
    editing.field("Triggers 1 Webhook Path").fill("orders")

    editing.select("big")
    for at, (field, operator) in enumerate([("data.total", "number is greater than"), ("data.id", "exists")], 1):
        editing.press("Add to Conditions")
        editing.field(f"Conditions {at} Field").fill(field)
        editing.field(f"Conditions {at} Operator").select_option(label=operator)
    editing.field("Conditions 1 Value").fill("100")
    choice = editing.form.get_by_role("group", name="one of")
    choice.get_by_role("button", name="Condition", exact=True).click()
    expect(editing.field("Conditions 1 Field")).to_have_count(0)
    choice.get_by_role("button", name="Conditions").click()

    editing.select("tidy")
    editing.field("Rules 1 Action").select_option(label="uppercase")

    flow = editing.saved()
    assert flow["triggers"] == [{"webhook": {"path": "orders"}}]
    assert flow["steps"]["tidy"]["config"] == {"rules": [{"action": "uppercase", "field": "a"}]}
    assert flow["steps"]["big"]["config"] == {
        "conditions": [
            {"field": "data.total", "operator": "NUMBER_IS_GREATER_THAN", "value": "100"},
            {"field": "data.id", "operator": "EXISTS"},
        ]
    }


def test_a_package_node_fits_its_growing_settings_to_the_columns_of_a_run(edit):
    folder = EXAMPLES / "column_roles"
    files = {
        str(path.relative_to(folder)): path.read_text() for path in [*folder.glob("roles/*"), *folder.glob("*.csv")]
    }
    editing = edit((folder / "column_roles.yaml").read_text(), beside=files)
    editing.page.get_by_role("button", name="Run", exact=True).click()
    editing.page.get_by_role("dialog").get_by_role("button", name="Run").click()
    expect(editing.page.get_by_role("status", name="Status of the run")).to_have_text("succeeded")
    editing.select("marked")

    editing.press("Fit settings to the input")
    editing.field("Columns 3 Unit").fill("t")

    columns = editing.saved()["steps"]["marked"]["config"]["columns"]
    assert [(each["name"], each["unit"]) for each in columns] == [("plot", ""), ("crop", ""), ("weight", "t")]
