import json

import pytest
from services.cutting import relay_to
from services.sftp import sftp_server  # noqa: F401


@pytest.fixture
def sshd(request):
    return request.getfixturevalue("sftp_server")


@pytest.fixture
def remote(sshd):
    """An empty folder on the server."""
    return sshd.new_folder()


@pytest.fixture
def relay(sshd):
    with relay_to(sshd.port) as relay:
        yield relay


@pytest.fixture
def sftp_flow(sshd):
    """The text of a flow of one step. A setting that is None is left out."""

    def sftp_flow(type, keys=None, **config):
        config = {name: value for name, value in (sshd.settings | config).items() if value is not None}
        step = {"type": type, "config": config} | ({"from": "trigger"} if type == "sftp_write" else {})
        return json.dumps({"steps": {"sftp": step | (keys or {})}, "output": "{{ ports.sftp }}"})

    return sftp_flow


@pytest.fixture
def ingest(run_flow, sftp_flow):
    def ingest(path, given=None, **config):
        return run_flow(sftp_flow("sftp_ingest", remote_path=str(path), **config), given)

    return ingest


@pytest.fixture
def upload(run_flow, sftp_flow):
    return lambda given, key, **config: run_flow(sftp_flow("sftp_write", key=key and str(key), **config), given)
