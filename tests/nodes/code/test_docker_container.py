"""Against Podman's Docker API, with a store of its own and an image made from busybox. Nothing is pulled."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest
from processes import engine_to_kill, eventually, written
from services.running import needs
from steps import flow_file, run_step

import levada

BASE = {"image": "localhost/levada-test:1", "pull": False, "network": "none"}
SETTINGS = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
"""


class Podman:
    def __init__(self, folder):
        self.socket = folder / "api.sock"
        (folder / "containers.conf").write_text(SETTINGS)
        self.env = os.environ | {"CONTAINERS_CONF": str(folder / "containers.conf")}
        places = [f"--{name}={folder / name}" for name in ("root", "runroot", "tmpdir")]
        self.command = ["podman", "--storage-driver=vfs", *places]

    def __call__(self, *arguments):
        return subprocess.run([*self.command, *arguments], env=self.env, check=True, stdout=subprocess.PIPE).stdout

    def containers(self):
        return self("ps", "--all", "--quiet").split()


def write_image(path):
    busybox = shutil.which("busybox")
    with tarfile.open(path, "w", dereference=True) as image:
        image.add(busybox, "bin/busybox")
        for name in ("sh", "cat", "echo", "sleep"):
            link = tarfile.TarInfo(f"bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            image.addfile(link)


@pytest.fixture(scope="module")
def service():
    for name in ("podman", "runc", "busybox"):
        needs(shutil.which(name), name)
    # A socket's path must be short, and pytest's folders are not.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        podman = Podman(Path(folder))
        write_image(f"{folder}/image.tar")
        podman("import", "--quiet", f"{folder}/image.tar", BASE["image"])
        serve = [*podman.command, "system", "service", "--time=0", f"unix://{podman.socket}"]
        with subprocess.Popen(serve, env=podman.env) as server:
            try:
                assert eventually(podman.socket.exists)
                yield podman
            finally:
                server.terminate()
                podman("rm", "--all", "--force", "--time=0")


@pytest.fixture
def podman(service, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{service.socket}")
    return service


@pytest.fixture
def container(podman, tmp_path):
    return lambda config, input=None, **keys: run_step(tmp_path, "docker_container", BASE | config, input, **keys)


def test_a_command_gets_its_input_data_and_environment(container, podman):
    config = {"command": 'cat; echo "$SIDE" {{ trigger[:9] }} >&2', "env": {"SIDE": "left"}}
    text = "a;  $(b) " * 50_000

    run = container(config, text)

    assert (run.error, run.output) == (None, {"stdout": text, "stderr": "left a;  $(b) \n", "exit_code": 0})
    assert podman.containers() == []


def test_a_failure_keeps_the_output(container, podman):
    run = container({"arguments": ["sh", "-c", "echo a; exit 3"]}, output="{{ ports.it.error }}", on_error="continue")

    assert run.output["output"] == {"stdout": "a\n", "stderr": "", "exit_code": 3}
    assert podman.containers() == []


def test_a_volume_may_be_read_only(container, tmp_path):
    (tmp_path / "note").write_text("hello")

    run = container({"command": "cat /in/note > /out/copy; echo > /in/note", "volumes": [".:/in:ro", ".:/out"]})

    assert "Read-only" in run.error.message
    assert (tmp_path / "copy").read_text() == "hello"


def test_data_cannot_choose_a_volume_outside_its_folder(container):
    assert "must stay within" in container({"volumes": ["in/{{ trigger }}:/in"]}, "../..").error.message


def test_a_container_that_cannot_start_is_removed(container, podman):
    assert '"absent": executable file not found' in container({"arguments": ["absent"]}).error.message
    assert podman.containers() == []


def test_a_missing_image_is_named(container):
    assert 'no image "localhost/absent"' in container({"image": "localhost/absent"}).error.message


def test_a_timeout_removes_the_container(container, podman):
    assert container({"command": "sleep 60"}, timeout=2).error.code == "timeout"
    assert podman.containers() == []


def test_the_container_is_removed_after_the_engines_death(podman, tmp_path):
    config = BASE | {"command": "echo > /out/started; sleep 60", "volumes": [".:/out"]}

    with engine_to_kill(flow_file(tmp_path, "docker_container", config)):
        written(tmp_path / "started")
        assert len(podman.containers()) == 1

    assert eventually(lambda: podman.containers() == [])


def test_a_daemon_that_is_not_there_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")

    assert "Docker does not answer" in levada.run_node("docker_container", BASE).error
