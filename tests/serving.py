import http.client
import json as jsonlib
import os
import re
import subprocess
import sys
from contextlib import closing
from textwrap import dedent
from typing import NamedTuple

import pytest
from processes import eventually


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return jsonlib.loads(self.body)


class Server:
    """A `levada serve` process. All that it prints goes to `output`."""

    token = "a-token-for-these-tests"

    def __init__(self, folder, env, output=None):
        self.folder = folder
        self.env = {"LEVADA_TOKEN": self.token} | env
        self._output = output or folder.with_suffix(".output")
        self.process = None

    @property
    def output(self):
        return self._output.read_text()

    def start(self):
        """Each start takes a new port."""
        command = [sys.executable, "-m", "levada", "serve", str(self.folder), "--port", "0"]
        with self._output.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            self.process = subprocess.Popen(command, env=os.environ | self.env, **streams)
        eventually(lambda: "Sign in" in self.output or self.process.poll() is not None)
        found = re.search(r"Serving .* at (http://127\.0\.0\.1:(\d+))", self.output)
        assert found, self.output
        self.url, self.port = found[1], int(found[2])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def call(self, method, path, json=None, body=None, headers=None, token=True):
        sent = {"Authorization": f"Bearer {self.token}"} if token else {}
        if json is not None:
            body, sent["Content-Type"] = jsonlib.dumps(json), "application/json"
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, path, body.encode() if isinstance(body, str) else body, sent | (headers or {}))
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def wait_for(self, run_id, status="succeeded"):
        """The run, as the API shows it once it has that status."""
        eventually(lambda: self.call("GET", f"/runs/{run_id}").json.get("status") == status, 15)
        run = self.call("GET", f"/runs/{run_id}").json
        assert run.get("status") == status, run
        return run


@pytest.fixture
def serve(tmp_path):
    """Serve a folder of these files. Servers of one test share its LEVADA_HOME."""
    servers = []

    def start(files, env=None):
        folder = tmp_path / f"flows{len(servers)}"
        folder.mkdir()
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(dedent(text).lstrip("\n"))
        servers.append(server := Server(folder, env or {}))
        server.start()
        return server

    yield start
    for server in servers:
        server.kill()
