import asyncio
import os
from contextlib import closing

import pytest
from processes import eventually

from levada.server import listings
from levada.server.library import Library
from levada.server.service import Overloaded, Service
from levada.server.watching import keep_triggers
from levada.store.pruning import prune
from levada.store.store import Store

READER = """
    triggers: [{file: {path: "%s", settle: %s}}]
    steps:
      rows: {type: file_reader, config: {path: "%s"}}
    output: "{{ [trigger.name, len(rows)] }}"
"""


@pytest.fixture
def inbox(tmp_path, write_flow, monkeypatch):
    monkeypatch.setattr(listings, "SHORTEST_PAUSE_SECONDS", 0.01)
    write_flow(READER % ("inbox/**/*", 0, "{{ trigger.path }}"))
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def watch(home, tmp_path):
    """Serve until so many runs have ended, and a little longer, and give their outputs."""

    async def serve(count, meanwhile):
        outputs = []
        with closing(Store(home)) as store:
            async with Service(store, Library(tmp_path)) as service, asyncio.timeout(20):
                service.on_stop.append(lambda run: outputs.append(run.error or run.output))
                task = asyncio.create_task(keep_triggers(service))
                if meanwhile:
                    await meanwhile(service)
                await asyncio.to_thread(eventually, lambda: len(outputs) >= count, 15)
                await asyncio.sleep(0.2)
                task.cancel()
                await asyncio.wait([task])
        return sorted(outputs)

    return lambda count, meanwhile=None: asyncio.run(serve(count, meanwhile))


def put(path, rows=1):
    path.parent.mkdir(exist_ok=True)
    path.write_text("n\n" + "1\n" * rows)


def test_only_finished_files_start_runs(inbox, watch):
    for name in ("r[1].csv", "sub/b.csv", ".c.csv", ".sub/d.csv", "e.csv.part", "f.TMP", "~$g.csv"):
        put(inbox / name)

    assert watch(2) == [["r[1].csv", 1], ["sub/b.csv", 1]]


def test_each_version_runs_once_over_restarts_and_pruning(inbox, watch, home):
    for name in ("same.csv", "changed.csv"):
        put(inbox / name)
    watch(2)
    with closing(Store(home)) as store:
        assert prune(store, 0) == 2

    put(inbox / "changed.csv", 2)
    put(inbox / "new.csv", 3)

    assert watch(2) == [["changed.csv", 2], ["new.csv", 3]]


def test_a_file_rewritten_in_place_runs_again(inbox, watch):
    put(inbox / "a.csv")

    async def rewrite(service):
        ended = asyncio.Event()
        service.on_stop.append(lambda run: ended.set())
        await ended.wait()
        put(inbox / "a.csv", 2)

    assert watch(2, rewrite) == [["a.csv", 1], ["a.csv", 2]]


def test_a_growing_file_is_taken_when_it_has_settled(inbox, watch, write_flow):
    write_flow(READER % ("inbox/*.csv", "1s", "{{ trigger.path }}"))

    async def grow(service):
        for rows in range(1, 13):
            put(inbox / "a.csv", rows)
            await asyncio.sleep(0.1)

    assert watch(1, grow) == [["a.csv", 12]]


def test_a_folder_elsewhere_is_read_by_name(inbox, watch, write_flow, tmp_path_factory):
    drop = tmp_path_factory.mktemp("drop")
    write_flow(READER % (f"{drop}/*/*.csv", 0, f"{drop}/{{{{ trigger.name }}}}"))
    for name in ("top.csv", "sub/a.csv", "sub/b.txt"):
        put(drop / name)

    assert watch(1) == [["sub/a.csv", 1]]


def test_an_overloaded_service_loses_no_file(inbox, watch, monkeypatch, caplog):
    put(inbox / "a.csv")

    async def refuse(*arguments, **options):
        raise Overloaded("full")

    async def overload(service):
        with monkeypatch.context() as patch:
            patch.setattr(service, "submit", refuse)
            assert await asyncio.to_thread(eventually, lambda: "held up" in caplog.text, 15)

    assert watch(1, overload) == [["a.csv", 1]]


def test_a_file_that_the_input_refuses_holds_up_no_other(inbox, watch, write_flow, caplog):
    write_flow(READER % ("inbox/*", 0, "{{ trigger.path }}") + "    input: {properties: {size: {minimum: 5}}}")
    put(inbox / "a.csv", 1)
    put(inbox / "b.csv", 5)

    assert watch(1) == [["b.csv", 5]]
    assert "a.csv': the input does not fit" in caplog.text


def test_a_name_that_is_not_text_holds_up_no_other(inbox, watch, caplog):
    put(inbox / os.fsdecode(b"caf\xe9.csv"))
    put(inbox / "z.csv", 2)

    assert watch(1) == [["z.csv", 2]]
    assert "is not in UTF-8" in caplog.text
