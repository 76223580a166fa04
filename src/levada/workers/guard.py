"""Processes that cannot outlive the engine, even when it is killed."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

SHELL = "/bin/sh"
_lifelines: set[int] = set()


def outside_environment() -> dict[str, str]:
    """This process's environment without Levada's own variables, which hold its secrets."""
    return {name: value for name, value in os.environ.items() if not name.startswith("LEVADA_")}


class Guard:
    """A small shell that waits on a pipe which only this process holds open, and runs `script` when it closes."""

    def __init__(self, script: str, *arguments: str) -> None:
        waiting, self._lifeline = os.pipe()
        try:
            command = [SHELL, "-c", f"read _; {script}", "levada-guard", *arguments]
            quiet = subprocess.DEVNULL
            self._shell = subprocess.Popen(
                command, stdin=waiting, stdout=quiet, stderr=quiet, env=outside_environment(), start_new_session=True
            )
        except BaseException:
            os.close(self._lifeline)
            raise
        finally:
            os.close(waiting)
        _lifelines.add(self._lifeline)

    def set_off(self) -> int:
        """Have the script run now, wait for it, and give its exit code."""
        _lifelines.discard(self._lifeline)
        os.close(self._lifeline)
        return self._shell.wait()

    def dismiss(self) -> None:
        self._shell.kill()
        self.set_off()


class Group:
    """A process and all that it starts. It must do nothing until it is told to, as its guard starts after it."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], **options: Any) -> None:
        self.leader = subprocess.Popen(command, env=env, start_new_session=True, **options)
        try:
            self._guard = Guard('kill -s KILL -- "-$1"', str(self.leader.pid))
        except BaseException:
            with self.leader:
                self.kill()
            raise

    def kill(self) -> None:
        """From any thread."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.leader.pid, signal.SIGKILL)

    def end(self) -> int:
        """Kill what is left, and give the leader's exit code: negative for a signal."""
        self.kill()
        self._guard.dismiss()
        return self.leader.wait()


def ending(exit_code: int) -> str:
    """How a process ended, to follow its name in a message."""
    if exit_code >= 0:
        return f"exited with code {exit_code}"
    return f"was ended by signal {-exit_code} ({signal.strsignal(-exit_code)})"


def _let_go() -> None:
    """A forked copy of the engine must not keep the guards waiting."""
    while _lifelines:
        os.close(_lifelines.pop())


os.register_at_fork(after_in_child=_let_go)
