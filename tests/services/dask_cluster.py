"""A real Dask scheduler and its workers: processes on loopback, which work in a folder of their own."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from processes import eventually
from services.running import free_port, running

HOST = "127.0.0.1"


class DaskCluster:
    def __init__(self, stack, env, protocol):
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dask-")))
        self.workers = []
        """The processes that are alive, oldest first."""
        self._stack = stack
        self._protocol = protocol
        self._started = 0
        own = {name: value for name, value in os.environ.items() if not name.startswith("LEVADA_")}
        self._env = own | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)} | env
        self._port = free_port()
        self.address = f"{protocol}://{HOST}:{self._port}"
        self.start_scheduler()

    def start_scheduler(self):
        command = [*self._command("scheduler"), "--port", self._port]
        self.scheduler = self._stack.enter_context(running(command, self._port, cwd=self.folder, env=self._env))

    def _command(self, role):
        listening = ["--host", HOST, "--protocol", self._protocol, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
        return [sys.executable, "-P", "-m", f"distributed.cli.dask_{role}", *listening]

    def add_worker(self, count=1, env=None, threads=1):
        """Gives the last one's process, once all have joined."""
        logs = []
        for _ in range(count):
            self._started += 1
            logs.append(self.folder / f"worker-{self._started}.log")
            command = [*self._command("worker"), self.address, "--no-nanny", "--nthreads", str(threads)]
            with logs[-1].open("wb") as log:
                streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
                options = {"cwd": self.folder, "env": self._env | (env or {}), "start_new_session": True}
                worker = self._stack.enter_context(subprocess.Popen(command, **streams, **options))
            self._stack.callback(_kill, worker)
            self.workers.append(worker)
        for log in logs:
            assert eventually(lambda log=log: "Registered to" in log.read_text(), 120), log.read_text()
        return self.workers[-1]

    def kill_worker(self, pid=None):
        """SIGKILL for the worker with this id, which code on it gets from `os.getppid()`; else for the oldest."""
        (worker,) = [each for each in self.workers if each.pid == int(pid or self.workers[0].pid)]
        self.workers.remove(worker)
        _kill(worker)

    def kill_scheduler(self):
        _kill(self.scheduler)


def _kill(process):
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def running_cluster(workers=2, env=None, protocol="tcp"):
    """`env` adds to that of the scheduler and the workers, as Dask's settings for TLS do."""
    with ExitStack() as stack:
        cluster = DaskCluster(stack, env or {}, protocol)
        if workers:
            cluster.add_worker(workers)
        yield cluster
