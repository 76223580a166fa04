import psycopg
import pytest
from processes import engine_to_kill, eventually

ROWS = [{"id": 1, "name": "Ana"}, {"id": 2, "name": "Rui"}]
STORED = [(1, "Ana"), (2, "Rui")]
TWICE = {"retry": {"attempts": 2, "delay": 0}}


def items(shop):
    return shop("SELECT * FROM items ORDER BY 1")


def test_insert_makes_the_table_and_then_adds_to_it(shop):
    first, _ = shop.write(ROWS), shop.write({"name": "Eva", "id": 3})

    assert first.output == {"rows": 2, "table": "items", "mode": "insert"}
    assert items(shop) == [*STORED, (3, "Eva")]


def test_columns_that_the_rows_lack_get_their_defaults(shop):
    shop("CREATE TABLE items (id int GENERATED ALWAYS AS IDENTITY, name text)")

    shop.write([{"name": "Ana"}, {"name": "Rui"}]).raise_for_status()

    assert items(shop) == STORED


def test_upsert_goes_by_the_primary_key_and_the_last_row_wins(shop):
    shop("CREATE TABLE items (id int PRIMARY KEY, name text, note text); INSERT INTO items VALUES (1, 'old', 'kept')")

    shop.write([{"id": 2, "name": "first"}, *ROWS], mode="upsert").raise_for_status()

    assert items(shop) == [(1, "Ana", "kept"), (2, "Rui", None)]


def test_upsert_of_keys_alone_makes_a_table_with_that_key(shop):
    for _ in range(2):
        shop.write(ROWS, mode="upsert", key_columns="id, name").raise_for_status()

    assert items(shop) == STORED


@pytest.mark.parametrize(
    ("rows", "config", "words"),
    [
        (ROWS, {}, 'needs "key_columns"'),
        (ROWS, {"key_columns": ["id"]}, "no unique index"),
        (ROWS, {"key_columns": ["ib"]}, 'no column "ib"'),
        ([*ROWS, {"name": "Eva"}], {"key_columns": ["id"]}, 'row 3 has no value for the key "id"'),
    ],
)
def test_upsert_needs_a_usable_key(shop, rows, config, words):
    shop("CREATE TABLE items (id int, name text)")

    assert words in shop.write(rows, mode="upsert", **config).error.message


def test_replace_keeps_the_table_and_none_of_its_rows(shop):
    shop("CREATE TABLE items (id int, name text); CREATE VIEW names AS SELECT name FROM items")
    shop.write(ROWS)

    shop.write(ROWS[1:], mode="replace")
    replaced = shop("SELECT * FROM names")
    shop.write([], mode="replace")

    assert (replaced, items(shop)) == ([("Rui",)], [])


def test_replace_does_not_reach_rows_of_other_tables(shop):
    shop.write(ROWS, key_columns=["id"])
    shop("CREATE TABLE notes (id bigint REFERENCES items ON DELETE CASCADE); INSERT INTO notes VALUES (1)")

    assert shop.write(ROWS, mode="replace").error.code == "invalid_config"
    assert shop("SELECT * FROM notes") == [(1,)]


@pytest.mark.parametrize("mode", ["insert", "upsert", "replace"])
@pytest.mark.parametrize("timing", ["IMMEDIATE", "DEFERRED"])
def test_one_rejected_row_leaves_the_table_as_it_was(shop, mode, timing):
    shop(f"CREATE TABLE items (id int PRIMARY KEY, name text UNIQUE DEFERRABLE INITIALLY {timing})")
    shop.write(ROWS)

    error = shop.write([{"id": 3, "name": "Eva"}, {"id": 4, "name": "Eva"}], mode=mode).error

    assert error.code == "invalid_data"
    assert "(name)=(Eva)" in error.message
    assert items(shop) == STORED


def test_a_failed_first_write_leaves_no_table(shop):
    assert shop.write([{"name": "a"}, {"name": "a\0b"}]).error.code == "invalid_data"
    assert shop("SELECT to_regclass('items')") == [(None,)]


def test_a_column_that_the_table_lacks_is_refused(shop):
    shop.write(ROWS)

    assert 'did you mean "name"?' in shop.write({"nome": "Eva"}).error.message


def test_names_stay_names(shop):
    name = 'a.b"; DROP TABLE x; %s $1'

    shop.write({name: name}, table="public.{{ [key for key in trigger][0] }}").raise_for_status()

    columns = "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public'"
    assert shop(columns) == [(name, name)]


@pytest.mark.parametrize(("rows", "table"), [({"n" * 64: 1}, "items"), (ROWS, "é" * 32)])
def test_a_name_that_would_be_cut_is_refused(shop, rows, table):
    assert "63 bytes" in shop.write(rows, table).error.message


def test_a_missing_schema_is_not_found(shop):
    assert shop.write(ROWS, "nowhere.items").error.code == "not_found"


def test_a_partitioned_table_takes_rows(shop):
    shop("CREATE TABLE items (id int PRIMARY KEY, name text) PARTITION BY LIST (id)")
    shop("CREATE TABLE rest PARTITION OF items DEFAULT")

    shop.write(ROWS, mode="upsert").raise_for_status()

    assert items(shop) == STORED


def test_steps_that_make_one_table_at_once_all_write_to_it(shop):
    body = {"write": shop.step("postgres_writer", {"table": "items"}, **{"from": "{{ item }}"})}
    loop = {"type": "loop", "from": "trigger", "config": {"concurrency": 16}, "steps": body}

    shop.flow({"each": loop}).run([{"id": n} for n in range(32)]).raise_for_status()

    assert items(shop) == [(n,) for n in range(32)]


def test_a_commit_waits_for_the_disk_whatever_the_default_is(shop):
    shop("CREATE TABLE items (id int, waits text DEFAULT current_setting('synchronous_commit'))")

    shop.write({"id": 1})

    assert items(shop) == [(1, "on")]


def test_a_timeout_while_the_table_is_locked_writes_nothing(shop):
    shop("CREATE TABLE items (id int, name text)")
    with psycopg.connect(shop.url) as other:
        other.execute("LOCK items")
        run = shop.write(ROWS, keys={"timeout": "500ms"})
        assert eventually(lambda: not shop.busy(), 5)

    assert (run.error.code, items(shop)) == ("timeout", [])


def at_commit(relay, lost, then=lambda: None):
    """Drop the first commit on its way "up", or its answer on the way "down"."""
    cues = [b"COMMIT\0"]

    def cut(direction, data):
        if is_cut := bool(direction == lost and cues and cues[0] in data):
            cues.clear()
            then()
        return is_cut

    relay.cut = cut


def test_a_connection_dropped_amid_the_rows_leaves_none(shop, relay):
    shop("CREATE TABLE items (id int)")
    relay.cut_after(100_000, "up")

    assert shop.write([{"id": n} for n in range(50_000)]).error.code == "upstream_error"
    assert items(shop) == []


def test_a_commit_whose_answer_is_lost_is_a_success(shop, relay):
    at_commit(relay, "down")

    assert shop.write(ROWS).output["rows"] == 2
    assert items(shop) == STORED


def test_a_commit_that_is_lost_is_made_once_by_the_retry(shop, relay):
    at_commit(relay, "up")

    shop.write(ROWS, keys=TWICE).raise_for_status()

    assert items(shop) == STORED


def test_a_resume_asks_again_when_the_server_could_not_be_asked(shop, relay, cli):
    at_commit(relay, "down", lambda: setattr(relay, "cut", lambda *_: True))
    run = shop.write(ROWS, keys=TWICE)
    relay.cut = lambda *_: False

    resumed = cli("resume", run.id, "--repeat")

    assert (run.error.code, resumed.returncode, items(shop)) == ("outcome_unknown", 0, STORED)


def test_an_id_is_not_trusted_once_the_server_has_crashed(shop, relay):
    at_commit(relay, "down", lambda: (shop.server.stop(), shop.server.start()))

    assert shop.write(ROWS, keys=TWICE).error.code == "outcome_unknown"
    assert items(shop) == STORED


@pytest.mark.parametrize("held", ["up", "down"], ids=["before", "after"])
def test_a_kill_at_the_commit_and_a_resume_leave_each_row_once(shop, relay, cli, tmp_path, held):
    """Before the commit, the server still holds the dead client's transaction open."""
    reached, resumed = [], []
    at_commit(relay, held, lambda: (reached.append(True), eventually(lambda: resumed)))
    steps = {
        "read": shop.step("postgres_reader", {"query": "SELECT generate_series(1, 3) AS id"}),
        "write": shop.step("postgres_writer", {"table": "items"}, **{"from": "read"}),
    }
    shop.flow(steps)
    with engine_to_kill(tmp_path / "flow.json"):
        assert eventually(lambda: reached)

    resumed.append(cli("resume", "--all"))

    assert (resumed[0].returncode, items(shop)) == (0, [(1,), (2,), (3,)])


@pytest.mark.parametrize(
    ("kind", "value"), [("time", "2026-01-02 10:00"), ("time", "10:00+05:00"), ("timetz", "2026-01-02 10:00Z")]
)
def test_a_time_column_refuses_what_it_would_drop(shop, kind, value):
    shop(f"CREATE TABLE items (at {kind})")

    assert f"so {value} would change" in shop.write([{"at": "09:00"}, {"at": value}]).error.message
