from playwright.sync_api import expect

FLOWS = {
    "flow.yaml": """
        steps:
          rows: {type: file_reader, config: {path: rows.jsonl}}
          big: {type: data_filter, from: rows, config: {condition: record.n >= 100}}
          each:
            type: loop
            from: "{{ ['ana', 'rui'] }}"
            steps: {greet: {type: set, config: {values: {text: "hello {{ item }}"}}}}
          save: {type: file_writer, from: big, config: {path: "{{ 'big' }}.csv"}}
    """,
    "rows.jsonl": '{"n": 0, "id": 9007199254740993, "note": null}\n{"n": 1, "note": ""}\n'
    + "".join(f'{{"n": {n}, "note": "<b>{n}</b>"}}\n' for n in range(2, 5000)),
}


def select(page, step):
    page.locator(f'.react-flow__node[data-id="{step}"]').click()


def test_the_data_of_any_step_is_paged_by_port_and_by_iteration(serve, visit):
    server = serve(FLOWS)
    run_id = server.wait_for(server.call("POST", "/flows/flow/runs?keep_tables=true").json["run_id"])["run_id"]
    page = visit(server, f"/runs/{run_id}")
    select(page, "big")
    data = page.get_by_role("region", name="Step data")
    expect(data).to_contain_text("of 4,900 rows")
    data.get_by_role("group", name="Input").get_by_role("button").click()
    expect(data.get_by_role("row").nth(1).get_by_role("cell")).to_have_text(["0", "9007199254740993", "null"])
    expect(data.get_by_role("row").nth(2)).to_contain_text("empty text")
    data.get_by_label("Go to row").fill("4,000")
    page.keyboard.press("Enter")
    expect(data.get_by_role("row").nth(1)).to_contain_text("<b>3999</b>")
    data.get_by_role("button", name="Open row 4,000").click()
    expect(page.get_by_role("dialog")).to_contain_text("n: 3999")
    page.keyboard.press("Escape")

    select(page, "each/greet")
    expect(data).to_contain_text("hello ana")
    data.get_by_label("Item of each").fill("1")
    expect(data).to_contain_text("hello rui")


def test_trying_a_write_shows_what_it_would_get_and_writes_nothing(serve, visit):
    server = serve(FLOWS)
    page = visit(server, "/edit/flow.yaml")
    select(page, "save")
    page.get_by_role("button", name="Try step").click()
    trial = page.get_by_role("dialog", name="Try save")
    expect(trial.get_by_role("region", name="Settings")).to_contain_text('"big.csv"')
    expect(trial).to_contain_text("of 4,900 rows")
    trial.get_by_role("button", name="Open row 1", exact=True).click()
    expect(page.get_by_role("dialog")).to_have_count(2)
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(1)
    expect(trial).to_be_visible()
    assert not (server.folder / "big.csv").exists()
