import json
from itertools import count

import pytest
from processes import eventually
from services.cutting import relay_to
from services.mariadb import PASSWORD

PING = b"\1\0\0\0\x0e"
MANY = "SELECT seq, REPEAT('x', 50) AS filler FROM seq_1_to_30000"


def test_all_rows_come_in_order_unless_a_size_is_set(read):
    assert [row["seq"] for row in read(MANY).output] == list(range(1, 30_001))
    assert [len(read(MANY, fetch_size=size).output) for size in (3, 9000, 3)] == [3, 9000, 3]


def test_an_empty_result_has_its_columns(read):
    columns = read(MANY + " WHERE seq < 0").output.columns

    assert [column.name for column in columns] == ["seq", "filler"]


def test_a_row_may_be_larger_than_a_packet_of_the_protocol(read):
    [row] = read("SELECT REPEAT('a', 9000000) AS a, REPEAT('b', 9000000) AS b").output

    assert row == {"a": "a" * 9_000_000, "b": "b" * 9_000_000}


def test_templates_and_params_are_bound(read):
    given = {"text": "\\' OR 1=1 -- 🙂 %s ?", "none": [], "params": [2**70]}
    query = "SELECT {{ trigger.text }} AS a, 1 IN {{ trigger.none }} AS b, %s AS c, '50%s' AS d"

    run = read(query, given, {"from": {"params": "{{ trigger.params }}"}})

    assert list(run.output) == [{"a": given["text"], "b": 0, "c": 2**70, "d": "50%s"}]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t RETURNING n",
        "DROP TABLE t",
        "SELECT 1; DELETE FROM t",
        "SET STATEMENT tx_read_only = 0 FOR DELETE FROM t",
        "/*! SET STATEMENT tx_read_only = 0 FOR INSERT INTO t */ SELECT 2",
        "SELECT emptied()",
    ],
)
def test_a_query_can_change_nothing(mariadb, read, query):
    function = "CREATE FUNCTION emptied() RETURNS INT BEGIN DELETE FROM t; RETURN 1; END"
    mariadb.execute("CREATE TABLE t SELECT 1 AS n", function)

    assert (read(query).error.code, mariadb.execute("SELECT n FROM t")) == ("invalid_config", [(1,)])


@pytest.mark.parametrize(
    ("query", "config", "code", "says"),
    [
        ("SELECT 1", {"password_ref": "not it"}, "auth", "password_ref"),
        ("SELECT * FROM nowhere", {}, "not_found", "nowhere"),
        ("SELECT nothing", {}, "invalid_config", "nothing"),
        ("SELECT ?", {}, "invalid_config", "params"),
        ("SELECT 1 AS a, 2 AS a", {}, "invalid_data", 'called "a"'),
        ("SELECT REPEAT('x', 20000000) AS v", {}, "limit_exceeded", "max_allowed_packet"),
        ("SELECT IF(seq < 20000, 1, (SELECT 1 UNION SELECT 2)) v FROM seq_1_to_20000", {}, "invalid_config", "1 row"),
        ("SELECT 1", {"ssl": True}, "auth", "ssl_ca"),
    ],
)
def test_a_failure_has_its_code_and_says_why(read, query, config, code, says):
    error = read(query, **config).error

    assert (error.code, says in error.message, PASSWORD in error.message) == (code, True, False), error


def test_tls_is_used_with_an_authority_and_the_name_is_checked(mariadb, read):
    query, authority = "SHOW SESSION STATUS LIKE 'Ssl_version'", str(mariadb.server.authority)

    assert read(query, ssl_ca=authority).output[0]["Value"].startswith("TLS")
    assert "mismatch" in read(query, ssl_ca=authority, host="localhost").error.message


def test_a_connection_is_used_again_and_a_dead_one_is_replaced(mariadb, run_flow):
    ask = {"type": "mysql_reader", "config": mariadb.settings | {"query": "SELECT CONNECTION_ID() AS id"}}
    with relay_to(mariadb.server.port) as relay:
        pings = count(1)
        relay.cut = lambda direction, data: data == PING and next(pings) == 2
        ask["config"]["port"] = relay.port
        steps = {"a": ask, "b": ask | {"after": "a"}, "c": ask | {"after": "b"}}

        a, b, c = run_flow(json.dumps({"steps": steps, "output": "{{ [a[0].id, b[0].id, c[0].id] }}"})).output

    assert a == b != c


def test_a_dropped_connection_is_never_a_short_result(mariadb, read):
    with relay_to(mariadb.server.port) as relay:
        relay.cut_after(1_000_000)
        assert read(MANY, port=relay.port).error.code == "upstream_error"
        relay.cut_after(1_000_000)
        assert len(read(MANY, keys={"retry": {"attempts": 2, "delay": 0}}, port=relay.port).output) == 30_000


def test_a_timeout_ends_the_query_on_the_server(mariadb, read):
    run = read("SELECT BENCHMARK(10000000000, MD5('x')) AS v", keys={"timeout": "500ms"})

    at_work = f"SELECT 1 FROM information_schema.processlist WHERE user = '{mariadb.name}' AND command <> 'Sleep'"
    assert run.error.code == "timeout"
    assert eventually(lambda: not mariadb.execute(at_work), 10)


def test_an_incremental_read_neither_loses_nor_repeats_ties(mariadb, read):
    def new_rows():
        return sorted(row["n"] for row in read("SELECT * FROM t;", incremental="at").output)

    mariadb.execute("CREATE TABLE t (n INT, at TIMESTAMP(3))", "INSERT INTO t VALUES (1, '2026-01-01 10:00:00.5')")
    assert new_rows() == [1]
    mariadb.execute("INSERT INTO t VALUES (2, '2026-01-01 10:00:00.5'), (3, '2026-01-01 10:00:01')")
    assert (new_rows(), new_rows()) == ([2, 3], [])


def test_incremental_by_a_float_keeps_a_tie_in_a_query_that_ends_in_a_comment(mariadb, read):
    def new_ids():
        return [row["id"] for row in read("SELECT * FROM t; /* all */", incremental="at").output]

    mariadb.execute("CREATE TABLE t (id INT, at FLOAT)", "INSERT INTO t VALUES (1, 0.7)")
    first = new_ids()
    mariadb.execute("INSERT INTO t VALUES (2, 0.7)")

    assert (first, new_ids(), new_ids()) == ([1], [2], [])
