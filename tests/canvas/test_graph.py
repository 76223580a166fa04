import re

import pytest
from playwright.sync_api import expect
from processes import eventually

FLOW = """
    triggers:
      - webhook: {path: /orders}
    steps:
      check: {type: conditional_branch, from: trigger, label: <b>Large?</b>, config: {condition: "true"}}
      each:
        type: loop
        from: "{{ [1, 2] }}"
        after: check.true
        steps:
          inner: {type: noop, from: item}
      small: {type: noop, after: check.false}
      spare: {type: noop}
    on_failure:
      steps:
        tell: {type: noop, from: trigger}
"""


@pytest.fixture
def server(serve):
    return serve({"order.yaml": FLOW})


@pytest.fixture
def page(server, visit):
    page = visit(server, "/edit/order.yaml", viewport={"width": 1800, "height": 1000})
    expect(card(page, "spare")).to_be_in_viewport()
    card(page, "spare").hover(trial=True)  # waits for the view to come to rest
    return page


def card(page, path):
    return page.locator(f'[data-step="{path}"]')


def socket(page, path, name):
    return card(page, path).locator(f'[data-handleid="{name}"]')


def drag(page, start, end, by=(0, 0)):
    start.hover()
    page.mouse.down()
    box = end.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2 + by[0], box["y"] + box["height"] / 2 + by[1], steps=5)
    page.mouse.up()


def is_inside(inner, outer):
    a, b = inner.bounding_box(), outer.bounding_box()
    sides = [("x", "width"), ("y", "height")]
    return all(b[start] < a[start] and a[start] + a[span] < b[start] + b[span] for start, span in sides)


def save(page):
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()


def test_a_run_is_drawn_with_its_triggers_frames_and_states_and_cannot_be_edited(server, visit):
    run = server.call("POST", "/flows/order/runs", json={}).json
    page = visit(server, f"/runs/{run['run_id']}")

    expect(card(page, "each/inner")).to_have_attribute("data-status", "succeeded")
    expect(card(page, "small")).to_have_attribute("data-status", "skipped")
    expect(card(page, "trigger")).to_contain_text("POST /orders")
    expect(card(page, "check")).to_contain_text("<b>Large?</b>")
    assert eventually(lambda: is_inside(card(page, "each/inner"), card(page, "each")))
    assert eventually(lambda: is_inside(card(page, "on_failure/tell"), card(page, "on_failure")))
    expect(page.get_by_role("button", name=re.compile("Add a step"))).to_have_count(0)


def test_wires_are_drawn_to_a_card_or_its_after_socket_and_cut_again(server, page):
    drag(page, socket(page, "small", "out:error"), card(page, "spare"))
    drag(page, socket(page, "check", "out:false"), socket(page, "spare", "after"))
    page.get_by_label("small runs after check.false").press("Enter")
    page.get_by_role("button", name="Remove the connection").click()
    save(page)

    steps = server.call("GET", "/files/order.yaml").json["document"]["steps"]
    assert steps["spare"] == {"type": "noop", "from": "small.error", "after": "check.false"}
    assert steps["small"] == {"type": "noop"}


def test_a_loop_grows_round_a_dragged_step_whose_place_is_saved(server, page):
    before = card(page, "each").bounding_box()
    drag(page, card(page, "each/inner"), card(page, "each/inner"), by=(200, 0))
    save(page)

    after = card(page, "each").bounding_box()
    assert after["x"] == before["x"]
    assert after["width"] > before["width"] + 100
    assert eventually(lambda: is_inside(card(page, "each/inner"), card(page, "each")))
    assert re.search(r'"each/inner".*[23]\d\d', (server.folder / "order.layout.json").read_text())


def test_a_wire_dropped_on_a_loops_floor_adds_a_step_to_its_body(server, page):
    drag(page, socket(page, "each/inner", "out:out"), socket(page, "each/inner", "out:out"), by=(60, 25))
    page.get_by_role("dialog").locator("input").fill("noop")
    page.get_by_role("dialog").get_by_role("option", name="noop", exact=True).click()
    save(page)

    body = server.call("GET", "/files/order.yaml").json["document"]["steps"]["each"]["steps"]
    assert [step["from"] for step in body.values()] == ["item", "inner"]
