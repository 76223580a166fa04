import base64
import json
from urllib.parse import quote

import pytest

import levada
from levada.data import items
from levada.sdk.engines import current_store
from levada.store.masking import Mask

VALUE = 'made-up/"tökén"+5521 x'


def stored_anywhere(home, text="5521 x"):
    return any(text.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())


@pytest.fixture
def secret(either_store):
    current_store().secrets.set("api-key", VALUE)


def test_the_commands_store_list_and_delete(either_store, cli, run_flow, home):
    assert cli("secrets", "set", "Api_Key", input=VALUE + "\n").returncode == 0
    assert cli("secrets", "list").stdout == "api_key\n"
    flow = "steps: {}\noutput: secret:api-key"
    assert run_flow(flow).output == VALUE
    assert not stored_anywhere(home)
    assert (home / "encryption.key").stat().st_mode & 0o077 == 0
    cli("secrets", "delete", "api_key")
    assert run_flow(flow).error.code == "missing_secret"


def test_the_environment_comes_first(secret, run_flow, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_API_KEY", "other")
    assert run_flow("steps: {}\noutput: secret:api-key").output == "other"


def test_another_key_gives_a_clear_error(secret, cli, write_flow, monkeypatch):
    monkeypatch.setenv("LEVADA_ENCRYPTION_KEY", "k" * 40)
    assert "another key" in cli("run", write_flow("steps: {}\noutput: secret:api-key")).stderr


@pytest.mark.parametrize(
    "text",
    [
        VALUE,
        quote(VALUE, safe=""),
        json.dumps(VALUE),
        VALUE[:12] + "...",
        *(base64.b64encode(f"{user}:{VALUE}!".encode()).decode() for user in ("a", "ab", "abc")),
    ],
)
def test_every_form_is_hidden(text):
    mask = Mask(current_store().cipher)
    mask.add(VALUE)
    hidden = mask.hide(f"<{text}>")
    assert "***" in hidden
    assert len(hidden) < 20


def test_an_output_that_holds_a_secret_is_unaltered_but_never_shown_or_stored(secret, cli, write_flow, home):
    path = write_flow("""
        state: {last: {next: "{{ held.token }}"}}
        steps:
          held: {type: set, config: {values: {token: "secret:api-key"}}}
          ask: {type: human_approval, config: {approval_message: "Use {{ held.token }}?"}}
          say: {type: log, after: ask, config: {message: "got {{ held.token }}"}}
        output: "{{ held.token }}"
    """)
    first = cli("run", path, "--json")
    run_id = json.loads(first.stdout)["run_id"]
    cli("approve", run_id, "ask")
    later = [cli("resume", run_id), cli("runs", "show", run_id), cli("runs", "show", run_id, "--json")]
    printed = "".join(done.stdout + done.stderr for done in (first, *later, cli("state", "show", path)))
    assert "got ***" in printed
    assert "5521" not in printed.replace(run_id, "")
    assert levada.get_run(run_id).output == VALUE
    assert not stored_anywhere(home)


def test_an_error_hides_the_secret(secret, run_flow, home):
    run = run_flow("steps: {a: {type: wait, config: {delay_seconds: 'secret:api-key'}}}")
    assert run.error.message.endswith('not text "***"')
    assert not stored_anywhere(home)


def test_long_results_of_a_loop_do_not_put_a_secret_on_the_disk(secret, run_flow, home, monkeypatch):
    monkeypatch.setattr(items, "MOST_ITEMS_IN_MEMORY", 2)
    flow = "steps: {a: {type: loop, from: trigger, config: {body_expression: secret('api-key')}}}\noutput: '{{ a }}'"
    assert run_flow(flow, [1, 2, 3]).output == [VALUE] * 3
    assert not stored_anywhere(home)


@pytest.mark.parametrize(
    "marked",
    [
        """{type: column_mapper, from: rows, config: {mappings: [{target: key, expression: 'secret("api-key")'}]}}""",
        """{type: sql_transform, from: rows, config: {query: 'SELECT n, {{ secret("api-key") }} AS key FROM input'}}""",
    ],
    ids=["expression", "query"],
)
def test_a_table_that_holds_a_secret_is_spooled_encrypted(marked, secret, cli, write_flow, home, tmp_path):
    (tmp_path / "rows.csv").write_text("n\n" + "\n".join(map(str, range(70_000))))
    flow = write_flow(f"""
        steps:
          rows: {{type: file_reader, config: {{path: rows.csv}}}}
          marked: {marked}
          ask: {{type: human_approval, from: marked}}
          save: {{type: file_writer, from: ask.approved, config: {{path: out.jsonl}}}}
        output: "{{{{ ports.ask.approved[40000].n }}}}"
    """)
    run_id = json.loads(cli("run", flow, "--json").stdout)["run_id"]
    spools = list(home.rglob("*.parquet"))
    assert b"PARE" in {spool.read_bytes()[-4:] for spool in spools}
    assert not stored_anywhere(home)

    cli("approve", run_id, "ask")
    assert json.loads(cli("resume", run_id, "--json").stdout)["output"] == 40_000
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert rows == [{"n": n, "key": VALUE} for n in range(70_000)]
    assert not stored_anywhere(home)


def test_a_wrong_guess_is_mended_on_the_way_to_an_encrypted_spool(secret, run_flow, tmp_path):
    (tmp_path / "rows.csv").write_text("n\n" + "1\n" * 200_000 + "2.75\n")
    run = run_flow("""
        steps:
          rows: {type: file_reader, config: {path: rows.csv}}
          marked: {type: column_mapper, from: rows, config: {mappings: [{target: k, expression: 'secret("api-key")'}]}}
        output: "{{ marked[200000].n }}"
    """)
    assert run.output == 2.75
