"""bqemulator, an emulator of BigQuery, on loopback and free ports."""

from typing import NamedTuple

import pytest
from services.running import INSTALLED, free_port, needs, running

HOME = INSTALLED / "bigquery"


class Ports(NamedTuple):
    rest: int
    grpc: int


@pytest.fixture(scope="session")
def bqemulator(tmp_path_factory):
    needs((HOME / "installed").exists(), "bqemulator")
    ports = Ports(free_port(), free_port())
    command = [HOME / "bin/bqemulator", "start", f"--rest-port={ports.rest}", f"--grpc-port={ports.grpc}"]
    # It would download the extensions for formats.
    environment = {"HOME": HOME, "BQEMU_ENABLE_FORMAT_EXTENSIONS": "false"}
    with running(command, ports.rest, cwd=tmp_path_factory.mktemp("bqemulator"), env=environment):
        yield ports
