import json

import pytest
from processes import eventually
from services.cutting import relay_to

ROWS = [{"n": n} for n in range(2500)]


def tables(mariadb):
    return {name for (name,) in mariadb.execute("SHOW TABLES")} - {"_levada_commits"}


def test_names_are_quoted_and_case_is_ignored_in_those_of_columns(mariadb, write):
    name = "a `b` ? %s"
    assert write([{name: 1}], table=name).output == {"rows": 1, "table": name, "mode": "insert"}
    write([{name.upper(): 2}], table=f"{mariadb.name}.{name}").raise_for_status()

    assert mariadb.execute("SELECT * FROM `a ``b`` ? %s`") == [(1,), (2,)]


def test_an_upsert_matches_text_exactly_and_the_last_row_wins(mariadb, write):
    write([{"k": "a", "v": 1}, {"k": "A", "v": 2}], mode="upsert", key_columns=["k"]).raise_for_status()
    write([{"k": "a ", "v": 3}, {"k": "a", "v": 4}, {"k": "a", "v": 5}], mode="upsert").raise_for_status()

    assert mariadb.execute("SELECT * FROM t ORDER BY v") == [("A", 2), ("a ", 3), ("a", 5)]


def test_an_upsert_never_updates_a_row_by_another_unique_key(mariadb, write):
    create = "CREATE TABLE t (id INT KEY, mail VARCHAR(9) UNIQUE, v INT) ENGINE = InnoDB"
    mariadb.execute(create, "INSERT INTO t VALUES (1, 'a', 0)")

    clash = write([{"id": 2, "mail": "a", "v": 9}], mode="upsert").error
    loose = write([{"id": 1, "v": 9}], mode="upsert", key_columns=["v"]).error

    assert (clash.code, loose.code) == ("invalid_data", "invalid_config")
    assert mariadb.execute("SELECT * FROM t") == [(1, "a", 0)]


def test_a_rejected_row_is_named_and_a_replacement_is_undone(mariadb, write):
    mariadb.execute("CREATE TABLE t (n SMALLINT) ENGINE = InnoDB", "INSERT INTO t VALUES (-1)")

    error = write([*ROWS, {"n": 99_999}], mode="replace").error

    assert ("row 2,501" in error.message, mariadb.execute("SELECT * FROM t")) == (True, [(-1,)])


def test_a_rejected_row_leaves_no_new_table(mariadb, write):
    assert (write([*ROWS, {"n": 0}], key_columns=["n"]).error.code, tables(mariadb)) == ("invalid_data", set())


def test_no_rows_empty_a_table_and_make_none(mariadb, write):
    assert (write([]).output["rows"], tables(mariadb)) == (0, set())
    write(ROWS).raise_for_status()
    write([], mode="replace").raise_for_status()

    assert mariadb.execute("SELECT * FROM t") == []


def test_a_replacement_does_not_reach_into_other_tables(mariadb, write):
    child = "CREATE TABLE child (n INT, FOREIGN KEY (n) REFERENCES t (n) ON DELETE CASCADE) ENGINE = InnoDB"
    mariadb.execute("CREATE TABLE t (n INT KEY) ENGINE = InnoDB", child)

    assert '"child"' in write(ROWS, mode="replace").error.message


def test_a_table_without_transactions_is_refused(mariadb, write):
    mariadb.execute("CREATE TABLE t (n INT) ENGINE = MyISAM")

    assert ("InnoDB" in write(ROWS).error.message, mariadb.execute("SELECT * FROM t")) == (True, [])


def test_large_rows_are_sent_in_statements_that_the_server_takes(mariadb, write):
    write([{"v": "x" * 100_000}] * 200).raise_for_status()

    assert mariadb.execute("SELECT SUM(LENGTH(v)) FROM t") == [(20_000_000,)]


def test_writers_that_make_one_table_at_once_all_get_their_rows_in(mariadb, run_flow):
    save = {"type": "mysql_writer", "from": "trigger", "config": mariadb.settings | {"table": "t"}}

    run_flow(json.dumps({"steps": dict.fromkeys("abcd", save)}), ROWS).raise_for_status()

    assert (mariadb.execute("SELECT COUNT(*) FROM t"), tables(mariadb)) == ([(10_000,)], {"t"})


def cut_at(relay, statement, side):
    """Lose that statement ("up") or the answer to it ("down"), in the first transaction."""
    seen = []

    def cut(direction, data):
        if direction == "up" and len(seen) < 2 and (b"START TRANSACTION", statement)[len(seen)] in data:
            seen.append("sent")
        if len(seen) == 2 and direction == side:
            seen.append("cut")
            return True
        return False

    relay.cut = cut
    return seen


@pytest.mark.parametrize("side", ["up", "down"])
@pytest.mark.parametrize("statement", [b"COMMIT", b"RENAME"], ids=["old table", "new table"])
def test_a_connection_lost_at_the_commit_leaves_each_row_once(mariadb, write, statement, side):
    if statement == b"COMMIT":
        mariadb.execute("CREATE TABLE t (n INT) ENGINE = InnoDB")
    with relay_to(mariadb.server.port) as relay:
        seen = cut_at(relay, statement, side)
        write(ROWS, {"retry": {"attempts": 2, "delay": 0}}, port=relay.port).raise_for_status()

    assert (seen[-1], mariadb.execute("SELECT COUNT(*) FROM t"), tables(mariadb)) == ("cut", [(2500,)], {"t"})


def test_a_connection_lost_amid_a_new_table_leaves_nothing(mariadb, write):
    with relay_to(mariadb.server.port) as relay:
        relay.cut_after(20_000, "up")

        assert (write(ROWS, port=relay.port).error.code, tables(mariadb)) == ("upstream_error", set())


def test_a_user_who_may_only_insert_can_write_but_a_lost_answer_needs_a_person(mariadb, write):
    user = f"{mariadb.name}@'127.0.0.1'"
    mariadb.execute(
        "CREATE TABLE t (n INT) ENGINE = InnoDB", f"REVOKE ALL ON * FROM {user}", f"GRANT INSERT ON t TO {user}"
    )

    write(ROWS).raise_for_status()
    with relay_to(mariadb.server.port) as relay:
        cut_at(relay, b"COMMIT", "down")
        error = write(ROWS, {"retry": {"attempts": 2, "delay": 0}}, port=relay.port).error

    assert (error.code, mariadb.execute("SELECT COUNT(*) FROM t")) == ("outcome_unknown", [(5000,)])


def test_a_timeout_ends_a_write_that_waits_for_a_lock(mariadb, write):
    mariadb.execute("CREATE TABLE t (n INT KEY) ENGINE = InnoDB")
    at_work = f"SELECT 1 FROM information_schema.processlist WHERE user = '{mariadb.name}' AND command <> 'Sleep'"
    with mariadb.server.connect() as other:
        other.begin()
        other.query(f"INSERT INTO {mariadb.name}.t VALUES (2000)")

        assert write(ROWS, {"timeout": "700ms"}).error.code == "timeout"
        assert eventually(lambda: not mariadb.execute(at_work), 10)

    assert mariadb.execute("SELECT * FROM t") == []


def test_old_receipts_are_deleted(mariadb, write):
    for _ in range(2):
        write(ROWS[:1]).raise_for_status()
    mariadb.execute("UPDATE _levada_commits SET receipt = '20200101T000000Z-0'")

    write(ROWS[:1]).raise_for_status()

    assert mariadb.execute("SELECT receipt LIKE '2020%' FROM _levada_commits") == [(0,)]


@pytest.mark.parametrize("kind", ["ENUM", "SET"])
def test_a_number_is_not_taken_for_the_position_of_a_member(mariadb, write, kind):
    mariadb.execute(f"CREATE TABLE t (size {kind}('10', '20')) ENGINE = InnoDB")

    assert "row 2 has a number 2" in write([{"size": 20}, {"size": 2}]).error.message
