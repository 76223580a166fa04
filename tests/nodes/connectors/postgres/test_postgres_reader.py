from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from processes import eventually

import levada

FROM_TRIGGER = {"from": {"params": "trigger"}}


def test_all_rows_of_a_large_result_come_in_order(shop):
    table = shop.read("SELECT n, repeat('x', 40) AS filler FROM generate_series(1, 120000) n ORDER BY n DESC").output

    assert table.to_arrow()["n"].to_pylist() == list(range(120_000, 0, -1))


def test_an_empty_result_has_its_columns(shop):
    table = shop.read("SELECT 1 AS id, 1.5 AS total, now() AS at WHERE false;").output

    assert (len(table), [column.name for column in table.columns]) == (0, ["id", "total", "at"])


def test_fetch_size_stops_the_query(shop):
    assert shop.rows("SELECT generate_series(1, 1e12::bigint) AS n -- endless", fetch_size=2) == [{"n": 1}, {"n": 2}]


@pytest.mark.parametrize(
    "value",
    ["'); DROP TABLE t; --", "\\' $1 %s", "", 2**70, Decimal("0.10"), True, b"\0", date(2026, 1, 2), None],
    ids=repr,
)
def test_a_template_comes_back_as_the_value_it_was(shop, value):
    assert shop.rows("SELECT {{ trigger.value }} AS value", {"value": value}) == [{"value": value}]


def test_data_never_becomes_part_of_the_statement(shop):
    [row] = shop.rows("SELECT current_query() AS sql, {{ trigger }} AS given", "needle")

    assert row["given"] == "needle"
    assert "needle" not in row["sql"]


@pytest.mark.parametrize(
    ("test", "value"),
    [
        ("day = {{ trigger.v }}", "2026-01-02"),
        ("day < {{ trigger.v }}", datetime(2026, 1, 2, 1, tzinfo=UTC)),
        ("id = ANY({{ trigger.v }})", [1, 5]),
        ("id IN ({{ trigger.v }})", [1, 5]),
        ("id > {{ trigger.v }}", 0.5),
        ("details @> {{ trigger.v }}", {"a": 1}),
        ("code = {{ trigger.v }}", "ab"),
        ("{{ trigger.v }} IS NULL OR id = {{ trigger.v }}", None),
        ("code LIKE '{{ trigger.v }}%' LIMIT {{ 1 }}", "a"),
    ],
)
def test_a_value_takes_the_type_of_its_place(shop, test, value):
    source = """(SELECT 1 AS id, date '2026-01-02' AS day, jsonb '{"a": 1}' AS details, 'ab'::char(3) AS code) AS t"""

    assert shop.rows(f"SELECT id FROM {source} WHERE {test}", {"v": value}) == [{"id": 1}]


@pytest.mark.parametrize(
    ("marks", "params"), [("$2 - $1", [1, 5]), ("$2 - $1", {"z": 1, "a": 5}), (":a - :z", {"z": 1, "a": 5})]
)
def test_params_are_bound_by_number_or_name_beside_templates(shop, marks, params):
    query = f"SELECT {{{{ 10 }}}} + {marks} AS n, '$1 :a'::text AS kept, jsonb '[\"a\"]' ? 'a' AS has /* :b */"

    assert shop.rows(query, params, FROM_TRIGGER) == [{"n": 14, "kept": "$1 :a", "has": True}]


def test_a_missing_param_is_named(shop):
    assert 'did you mean "country"?' in shop.read("SELECT :contry", {"country": "PT"}, FROM_TRIGGER).error.message


def test_a_placeholder_without_params_is_refused(shop):
    assert 'nothing feeds the input "params"' in shop.read("SELECT $1::int AS a, {{ 5 }} AS b").error.message


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM items",
        "DELETE FROM items RETURNING id",
        "WITH gone AS (DELETE FROM items RETURNING id) SELECT * FROM gone",
        "COMMIT; DELETE FROM items; SELECT 1",
    ],
)
def test_a_query_cannot_change_anything(shop, query):
    shop("CREATE TABLE items AS SELECT 1 AS id")

    assert shop.read(query).error.code == "invalid_config"
    assert shop("SELECT id FROM items") == [(1,)]


def test_a_mistake_is_shown_in_its_line(shop):
    error = shop.read("SELECT {{ 1 }},\n  relnam FROM pg_class").error

    assert error.code == "invalid_config"
    assert "in line 2 of the query: relnam FROM pg_class" in error.message


def test_a_missing_table_is_not_retried(shop):
    step = shop.step("postgres_reader", {"query": "SELECT * FROM nowhere"}, retry={"attempts": 3}, on_error="continue")

    error = shop.flow({"read": step}, output="{{ ports.read.error }}").run().output

    assert (error["code"], error["attempts"]) == ("not_found", 1)


def test_two_columns_of_one_name_are_refused(shop):
    assert '2 columns are called "a"' in shop.read("SELECT 1 AS a, 2 AS a").error.message


def test_an_error_after_many_rows_fails_the_step(shop):
    assert "division by zero" in shop.read("SELECT 1 / (300000 - n) FROM generate_series(1, 300000) n").error.message


def test_a_dropped_connection_gives_no_part_of_the_rows(shop, relay):
    relay.cut_after(200_000)

    assert shop.read("SELECT generate_series(1, 100000) AS n").error.code == "upstream_error"


def test_a_retry_after_a_dropped_connection_gives_each_row_once(shop, relay):
    relay.cut_after(200_000)

    run = shop.read("SELECT generate_series(1, 100000) AS n", keys={"retry": {"attempts": 2, "delay": 0}})

    assert len(run.output) == 100_000


def test_a_timeout_stops_the_query_on_the_server(shop):
    run = shop.read("SELECT pg_sleep(60)", keys={"timeout": "500ms"})

    assert run.error.code == "timeout"
    assert eventually(lambda: not shop.busy(), 5)


def test_incremental_neither_loses_nor_repeats_a_tie(shop):
    def new_ids():
        return [row["id"] for row in shop.rows("SELECT * FROM items; -- all", incremental="Changed At")]

    shop(
        """CREATE TABLE items (id int, total numeric, "Changed At" timestamptz DEFAULT '2026-01-01 10:00:00.000001Z')"""
    )
    shop("INSERT INTO items VALUES (1, 1.5)")
    first = new_ids()
    shop("INSERT INTO items VALUES (2, 2.125); INSERT INTO items VALUES (3, 1, '2026-01-02')")

    assert (first, new_ids(), new_ids()) == ([1], [2, 3], [])


def test_incremental_refuses_a_later_row_with_no_value(shop):
    shop("CREATE TABLE items AS SELECT 1 AS id")
    shop.rows("SELECT * FROM items", incremental="id")
    shop("INSERT INTO items VALUES (NULL)")

    assert shop.read("SELECT * FROM items", incremental="id").error.code == "invalid_data"


def test_incremental_cannot_be_cut_short(shop):
    with pytest.raises(levada.Invalid, match="would never be read"):
        shop.read("SELECT 1 AS id", incremental="id", fetch_size=5)


def redshift(shop, query, **config):
    address = shop.address
    login = {"database": address.path[1:], "user": address.username, "password_ref": address.password}
    config = {"host": address.hostname, "port": address.port, **login, "query": query, **config}
    return shop.flow({"read": {"type": "redshift_reader", "config": config}}, output="{{ read }}").run()


def test_redshift_is_read_past_its_page_with_exact_types(shop):
    query = "SELECT n, 1.25::numeric(5,2) AS price, {{ 'é' }} AS tag, NULL::date AS day FROM generate_series(1, 2500) n"

    table = redshift(shop, query).output

    assert (len(table), table[-1]) == (2500, {"n": 2500, "price": Decimal("1.25"), "tag": "é", "day": None})


def test_redshift_stops_at_fetch_size_and_reads_again_for_a_misfit(shop):
    table = redshift(
        shop, "SELECT generate_series(1, 1e12::bigint) AS n, date 'infinity' AS day", fetch_size=1500
    ).output

    assert (len(table), table[-1]) == (1500, {"n": 1500, "day": "infinity"})


def test_redshift_refuses_a_wrong_password(shop):
    error = redshift(shop, "SELECT 1", password_ref="not-the-password").error

    assert (error.code, error.message.partition(":")[0]) == ("auth", "Redshift")


@pytest.mark.parametrize("kind", ["real", "double precision"])
def test_incremental_by_a_float_neither_loses_nor_repeats_a_row(shop, kind):
    def new_ids():
        return [row["id"] for row in shop.rows("SELECT * FROM items", incremental="at")]

    shop(f"CREATE TABLE items (id int, at {kind}); INSERT INTO items VALUES (1, 0.69999999), (2, 0.7)")
    first = new_ids()
    shop("INSERT INTO items VALUES (3, 0.7), (4, 0.9)")

    assert (first, new_ids(), new_ids()) == ([1, 2], [3, 4], [])


@pytest.mark.parametrize("ending", ["LIMIT 5", "limit {{ 5 }} OFFSET 1; -- (few)", "FETCH FIRST 5 ROWS ONLY"])
def test_incremental_refuses_a_query_that_would_give_the_same_rows_for_ever(shop, ending):
    assert "would never be read" in shop.read(f"SELECT 1 AS id ORDER BY id {ending}", incremental="id").error.message


def test_incremental_takes_a_limit_in_a_subquery_or_in_text(shop):
    query = "SELECT (SELECT 1 LIMIT 1) AS id, 'limit 5' AS note"

    assert shop.rows(query, incremental="id") == [{"id": 1, "note": "limit 5"}]


def test_a_slash_in_the_password_shows_no_part_of_it(shop, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_SHOP", "postgresql://127.0.0.1:sesame/seeds@127.0.0.1:1/shop")

    message = shop.read("SELECT 1").error.message

    assert ("%2F" in message, "sesame" in message) == (True, False)
