"""Stores that earlier versions wrote can be opened, and their runs resumed."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from recovery.flows import stored_runs
from recovery.make_store import FLOWS, FOLDER, RICH, ROWS, STORES

import levada
from levada.sdk.engines import current_store


@pytest.fixture(params=sorted(STORES.iterdir()), ids=lambda folder: folder.name)
def kept(request):
    return request.param


@pytest.fixture
def runs(kept, home, tmp_path, server, monkeypatch):
    """By the names of their flows. Neither the flows' files nor their sources exist any more."""
    monkeypatch.setenv("LEVADA_SECRET_SERVER", server.url)
    monkeypatch.setenv("LEVADA_RETENTION", "36500d")
    shutil.copytree(kept / "runs", home / "runs")
    with closing(sqlite3.connect(home / "levada.db")) as database:
        database.executescript((kept / "levada.sql").read_text(encoding="utf-8").replace(FOLDER, str(tmp_path)))
    return {run.flow: run for run in stored_runs()}


def test_a_succeeded_run_has_its_values_and_its_table(runs):
    output = runs["succeeded"].output
    assert (repr(output["rich"]), list(output["rows"])) == (repr(RICH), ROWS)


def test_a_killed_run_repeats_its_write_as_it_was_and_goes_on(runs, kept, server):
    run = levada.resume(runs["killed"].id)
    assert (run.output, server.paths) == ([10, 20, 30], ["/item2", "/item3"])
    repeated = {"key": server.requests[0].headers["Idempotency-Key"], "body": server.requests[0].json}
    assert repeated == json.loads((kept / "in_flight.json").read_text())
    assert current_store().state.of("killed", run.mask) == {"runs": 1}


def test_a_waiting_run_goes_on_once_it_is_answered(runs):
    [question] = runs["waiting"].questions
    levada.approve(question.run_id, question.step)
    assert (question.message, levada.resume(runs["waiting"].id).output) == ("Ship them?", ROWS)


def test_a_failed_run_can_be_mended(runs, write_flow, server):
    assert (runs["failed"].error.step, runs["failed"].steps["first"]) == ("last", "succeeded")
    write_flow("name: failed" + FLOWS["failed"].replace("1 / 0", "1 / 2"), "failed.yaml")
    assert (levada.resume(runs["failed"].id, latest=True).output, server.paths) == (0.5, [])
