import os
import signal
import subprocess
import sys
from textwrap import dedent

import probe
import pytest
from services.dask_cluster import running_cluster
from services.postgres import running_postgres

import levada
from levada.sdk.engines import close_stores

# A shell starts a background job with Ctrl-C ignored, which the tests that send it would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_make_parametrize_id(val, argname):
    """Bytes make long names, and those of an archive hold the time, on which test processes would disagree."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A throw-away LEVADA_HOME, and none of the developer's own settings."""
    for name in [name for name in os.environ if name.startswith("LEVADA_")]:
        monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("LEVADA_HOME", str(folder))
    yield folder
    close_stores()


@pytest.fixture(scope="session")
def postgres():
    """The server. After `.stop()` it is back with `.start()`, or when the test's database is dropped."""
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres_store(postgres, home, monkeypatch):
    """Points LEVADA_DATABASE_URL at an empty database, and gives that URL."""
    with postgres.database() as url:
        monkeypatch.setenv("LEVADA_DATABASE_URL", url)
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def either_store(request):
    """Runs a test on each kind of store, and gives the kind."""
    if request.param == "postgres":
        request.getfixturevalue("postgres_store")
    return request.param


@pytest.fixture(scope="session")
def cluster():
    """Dask, with two workers of one thread each."""
    with running_cluster() as started:
        yield started


@pytest.fixture
def own_cluster():
    """The same, for a test that kills a part of it."""
    with running_cluster() as started:
        yield started


@pytest.fixture
def write_flow(tmp_path):
    def write(text, name="flow.yaml"):
        (tmp_path / name).write_text(dedent(text).lstrip("\n"))
        return tmp_path / name

    return write


@pytest.fixture
def run_flow(write_flow):
    return lambda text, input=None: levada.load(write_flow(text)).run(input)


@pytest.fixture
def cli(tmp_path):
    """Run the `levada` command in a process of its own, in the test's folder."""

    def call(*arguments, input=None, **options):
        command = [sys.executable, "-m", "levada", *map(str, arguments)]
        stdin = {"stdin": subprocess.DEVNULL} if input is None else {"input": input}
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60, **stdin, **options)

    return call


@pytest.fixture
def events():
    """What the `probe` node has done."""
    probe.EVENTS.clear()
    return probe.EVENTS
