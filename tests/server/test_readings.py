import levada
from levada.sdk.engines import current_store
from levada.server import readings
from levada.server.kept import shown_history


def test_a_slow_journal_is_read_again_only_when_it_has_grown(write_flow, monkeypatch):
    monkeypatch.setattr(readings, "SLOW_SECONDS", -1)
    run = levada.load(write_flow('steps: {read: {type: noop, from: "{{ trigger.missing.field }}"}}')).run()
    first = shown_history(current_store(), run.id)
    assert first.error
    assert shown_history(current_store(), run.id, "read") is first

    levada.resume(run.id)
    assert shown_history(current_store(), run.id).reopenings
