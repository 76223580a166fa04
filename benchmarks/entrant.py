"""An entrant is a command. Running it once, in a fresh process, gives its times and its peak memory."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.environments import HOME, PRODUCT, environment

RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Disqualified(Exception):
    """An entrant failed, or gave a wrong result."""


class Figures(NamedTuple):
    process: float
    """Seconds from the start of the process to its end."""
    work: float | None
    """Seconds for the work alone, after imports and set-up, if the program timed it."""
    peak: int
    """Most resident memory, in bytes."""


@dataclass(frozen=True, eq=False)
class Entrant:
    name: str
    command: Sequence[str | Path]
    """Prints one JSON object, with `seconds` if it timed its work and `output` if the race expects one."""
    variables: Mapping[str, str] = field(default_factory=dict)
    flows: Sequence[str] = ()
    """Files of `flows/` that it finds in its folder."""
    data: Sequence[Path] = ()
    """Large files that it finds there, as links."""
    after: Callable[[], None] = lambda: None
    """Checks, untimed, what a run left where the next entrant will work, and raises `Disqualified`."""

    def furnish(self, folder: Path) -> None:
        folder.mkdir()
        for flow in self.flows:
            shutil.copy(HOME / "flows" / flow, folder)
        for file in self.data:
            (folder / file.name).symlink_to(file)

    def run(self, folder: Path) -> tuple[Figures, Any]:
        """Its figures and its output."""
        printed, errors = folder / "stdout", folder / "stderr"
        with printed.open("w") as stdout, errors.open("w") as stderr:
            started = time.perf_counter()
            process = subprocess.Popen(
                self.command, cwd=folder, env=self._variables(folder), stdout=stdout, stderr=stderr
            )
            # A child's peak starts from its parent's, so this process must import nothing heavy.
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise Disqualified(
                f"{self.name} exited with {process.returncode}\n{printed.read_text()}{errors.read_text()}"
            )
        self.after()
        answer = json.loads(printed.read_text())
        return Figures(seconds, answer.get("seconds"), usage.ru_maxrss * RSS_UNIT), answer.get("output")

    def _variables(self, folder: Path) -> dict[str, str]:
        """Nothing is inherited, so that no key, tracing switch or store of the caller's reaches an entrant."""
        return {
            "PATH": os.defpath,
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "PYTHONPATH": str(HOME.parent),
            "LEVADA_HOME": str(folder / "levada-home"),
            "LANGSMITH_TRACING": "false",
            "OTEL_SDK_DISABLED": "true",
            **self.variables,
        }


def program(module: str, *arguments: str | Path, peer: str | None = None) -> list[str | Path]:
    """The command for a module of `programs/`, in the peer's environment or else the product's."""
    python = (environment(peer) if peer else PRODUCT) / "python"
    return [python, "-m", f"benchmarks.programs.{module}", *arguments]


def levada_run(flow: str, *options: str) -> list[str | Path]:
    return [PRODUCT / "levada", "run", flow, "--json", *options]
