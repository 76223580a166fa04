"""A real Chroma server, which comes with the client."""

import os
import sys
from pathlib import Path

import pytest
from services.running import free_port, running


@pytest.fixture(scope="session")
def chroma_host(tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("chroma")
    command = [Path(sys.executable).with_name("chroma"), "run", "--host", "127.0.0.1", "--port", port, "--path", folder]
    with running(command, port, cwd=folder, env=os.environ | {"ANONYMIZED_TELEMETRY": "False"}):
        yield f"127.0.0.1:{port}"
