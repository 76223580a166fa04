"""The files in deploy/, as far as they can be tried without systemd as the init and without base images."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from services.running import free_port, needs, running

DEPLOY = Path(__file__).parents[2] / "deploy"
UNIT = (DEPLOY / "levada.service").read_text().replace("/opt/levada/bin", str(Path(sys.executable).parent))
HEALTH_CHECK, IMAGE_COMMAND = map(json.loads, re.findall(r"CMD (\[.*\])", (DEPLOY / "Containerfile").read_text()))
UNIT_COMMAND = shlex.split(re.search(r"ExecStart=(.*)", UNIT)[1])


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    analyze = needs(shutil.which("systemd-analyze"), "systemd")
    (tmp_path / "levada.service").write_text(UNIT)

    result = subprocess.run([analyze, "verify", tmp_path / "levada.service"], capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    # An unknown key or a bad value is only a warning, and other units of the machine may have their own.
    assert "levada.service" not in result.stderr


@pytest.mark.parametrize("command", [UNIT_COMMAND, IMAGE_COMMAND], ids=["unit", "image"])
def test_the_command_serves_until_sigterm_and_the_health_check_tells(command, tmp_path):
    port = free_port()
    here = {"/srv/levada": tmp_path, "/flows": tmp_path, "0.0.0.0": "127.0.0.1", "8080": port}
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    check = [word.replace("8080", str(port)) for word in HEALTH_CHECK]

    with running([here.get(word, word) for word in command], port, env=env) as server:
        assert subprocess.run(check, env=env).returncode == 0
        server.terminate()
        assert server.wait(20) == 0

    assert subprocess.run(check, env=env, capture_output=True).returncode == 1
