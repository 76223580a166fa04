import pytest
from http_server import Reply, Server
from in_process import on_a_loop, serving

from levada.server.breaker import PAUSE_SECONDS


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server() as server:
        server.on("/down", Reply(status=503))
        server.on("/missing", Reply(status=404))
        yield server


def calling(host, attempts=1):
    url = host.url + "/{{ trigger }}"
    return f'steps: {{call: {{type: http_fetch, retry: {{attempts: {attempts}, delay: 0}}, config: {{url: "{url}"}}}}}}'


async def call(service, *paths):
    for path in paths:
        accepted = await service.submit(service.flow, path, triggered=False)
        run = await accepted.active.task
    return run


@on_a_loop
async def test_a_host_that_failed_five_steps_is_left_alone_until_a_trial_succeeds(tmp_path, host):
    async with serving(tmp_path, calling(host)) as service:
        await call(service, *["down"] * 5)
        assert "circuit breaker is open" in (await call(service, "up")).error.message
        service.engine.clock.skip(PAUSE_SECONDS)
        await call(service, "down", "up")
        service.engine.clock.skip(PAUSE_SECONDS)
        await call(service, "up", "up")
    assert host.paths == ["/down"] * 6 + ["/up"] * 2


@on_a_loop
async def test_the_attempts_of_a_step_count_as_one_failure(tmp_path, host):
    async with serving(tmp_path, calling(host, attempts=3)) as service:
        assert (await call(service, *["down"] * 4, "up")).status == "succeeded"


@on_a_loop
async def test_a_refusal_shows_that_the_host_is_well(tmp_path, host):
    async with serving(tmp_path, calling(host)) as service:
        assert (await call(service, *["down"] * 4, "missing", *["down"] * 4, "up")).status == "succeeded"


@on_a_loop
async def test_a_step_with_attempts_left_waits_for_the_trial(tmp_path, host):
    async with serving(tmp_path, calling(host), patient=calling(host, attempts=2)) as service:
        await call(service, *["down"] * 5)
        run_id = await service.start("up", flow="patient")
        await service.reaches(run_id, "waiting")
        service.engine.clock.skip(PAUSE_SECONDS)
        await service.reaches(run_id, "succeeded")


def test_there_is_no_breaker_outside_a_server(run_flow, host):
    runs = [run_flow(calling(host), path) for path in ["down"] * 6 + ["up"]]
    assert runs[-1].status == "succeeded"
