"""fakesnow, an emulator of Snowflake, on loopback and a free port."""

import pytest
from services.running import INSTALLED, free_port, needs, running

HOME = INSTALLED / "snowflake"


@pytest.fixture(scope="session")
def fakesnow(tmp_path_factory):
    """Its port."""
    needs((HOME / "installed").exists(), "fakesnow")
    port = free_port()
    command = [HOME / "bin/uvicorn", "fakesnow.server:app", "--host=127.0.0.1", f"--port={port}"]
    with running(command, port, cwd=tmp_path_factory.mktemp("fakesnow"), env={"HOME": HOME}):
        yield port
