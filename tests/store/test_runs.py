import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import levada
from levada.sdk.engines import current_store
from levada.store.listing import newest_runs, runs_that_may_ask
from levada.store.runs import Change, RunRow, first_id_at
from levada.store.store import Store, default_url

pytestmark = pytest.mark.usefixtures("either_store")


def add(moment, status="succeeded", once=None):
    """A run of the flow "f" that began at `moment`."""
    store, ended_at = current_store(), moment if status in ("succeeded", "failed") else None
    row = RunRow(f"{first_id_at(moment)}0", "f", "digest", None, moment, status, store.owners.me, None, ended_at)
    [is_stored] = store.runs.commit([Change(row, None, None, 0, b"", {}, once)])
    return row if is_stored else None


def newest(most=10, **filters):
    return [row for row, _ in newest_runs(current_store(), most, **filters)]


def test_a_row_comes_back_as_it_was():
    row = add(1_800_000_000.123456)
    assert current_store().runs.find(row.id) == row


def test_runs_are_listed_a_page_at_a_time():
    a, b, c = add(1), add(2), add(3)
    assert (newest(2), newest(2, before=b.id), newest(2, before=a.id)) == ([c, b], [a], [])


def test_runs_are_listed_from_one_moment_up_to_another():
    _, b, c, _ = add(1), add(2), add(3), add(4)
    assert (newest(since=2, until=4), newest(since=2, until=4, before=c.id)) == ([c, b], [b])


def test_runs_are_listed_by_status():
    rows = [add(1 + number, status) for number, status in enumerate(["succeeded", "failed", "queued", "waiting"])]
    assert [newest(status=row.status) for row in rows] == [[row] for row in rows]


def test_the_runs_of_a_flow_are_listed_across_its_versions_and_files(write_flow):
    versions = [("", "a.yaml"), ("name: a\n", "b.yaml"), ("", "c.yaml"), ("# edited\n", "a.yaml")]
    ids = [levada.load(write_flow(f"{head}steps: {{}}", name)).run().id for head, name in versions]
    assert [row.id for row in newest(flow_name="a")] == [ids[3], ids[1], ids[0]]
    assert [row.id for row in newest(1, flow_name="a", status="succeeded", before=ids[3])] == [ids[1]]
    assert newest(flow_name="a", status="failed") == newest(flow_name="unknown") == []


def test_admission_names_only_as_many_runs_ahead_as_fill_the_flow():
    first, _, _, last = (add(moment, "queued") for moment in (1, 2, 3, 4))
    started, admit = add(5, "waiting"), current_store().runs.admit
    assert (admit(last, 2), admit(first, 1), admit(first, 2)) == ([first, started], [started], [])
    assert current_store().runs.get(first.id).status == "running"


def test_a_key_of_any_length_and_letters_is_used_once():
    key = f"\0{os.urandom(5000).hex()}"
    first = add(1, once=key)
    assert (add(2, once=key), current_store().runs.find_once("f", key)) == (None, first)


def test_text_keeps_its_control_characters_and_its_order():
    marks, names = current_store().marks, ["a", "a\0", "a\0\2", "a\1", "a\1\1", "a\1\2", "B", "é", "a?%s"]
    for name in names:
        marks.set("f", name, 1)
    assert current_store().database.read("SELECT name FROM marks ORDER BY name") == [(name,) for name in sorted(names)]


def test_writers_take_turns(home):
    add(1)

    def count(connection):
        [(moment,)] = connection.execute("SELECT created_at FROM runs").fetchall()
        connection.execute("UPDATE runs SET created_at = ?", (moment + 1,))

    def count_on(_):
        with closing(Store(home, default_url())) as store:
            for _ in range(25):
                store.database.write(count)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count_on, range(4)))
    assert newest()[0].created_at == 101


def test_a_write_that_raises_leaves_nothing():
    row = add(1)
    with pytest.raises(ZeroDivisionError):
        current_store().database.write(lambda connection: connection.execute("DELETE FROM runs").rowcount / 0)
    assert newest() == [row]


def test_runs_known_to_ask_nobody_are_passed_over_in_the_search_for_questions():
    runs = current_store().runs
    running, uncounted, _ = add(1, "running"), add(2, "waiting"), add(3)
    asking, silent = add(4, "waiting")._replace(questions=2), add(5, "waiting")._replace(questions=0)
    runs.release(asking)
    runs.release(silent)
    found = [running.id, uncounted.id, asking.id]
    assert [row.id for row in runs_that_may_ask(current_store(), 9, None, oldest_first=True)] == found
    assert [row.id for row in runs_that_may_ask(current_store(), 1, running.id, oldest_first=True)] == [uncounted.id]
    assert [row.id for row in runs_that_may_ask(current_store(), 9, asking.id, oldest_first=False)] == [
        uncounted.id,
        running.id,
    ]


def test_runs_claimed_together_are_each_handed_out_once_or_given_up():
    runs = current_store().runs
    for row in (rows := [add(1, "waiting"), add(2, "waiting")]):
        runs.release(row)
    used, left = (runs.find(row.id) for row in rows)
    with runs.claiming([used, left]):
        assert (runs.claim(used), runs.claim(used)) == (rows[0], None)
    assert [runs.find(row.id) for row in rows] == [rows[0], left]
