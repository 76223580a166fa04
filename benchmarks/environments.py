"""Where the benchmarks keep their things, and an environment apart for each peer."""

import subprocess
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

HOME = Path(__file__).parent
WORK = HOME / ".work"
PRODUCT = Path(sys.executable).parent
"""The `bin` folder of the environment that Levada is installed in."""


def requirements(peer: str) -> list[str]:
    if peer == "duckdb":
        return [f"duckdb=={version('duckdb')}"]  # the product's own version, so that only Levada's overhead shows
    return (HOME / "requirements" / f"{peer}.txt").read_text().split()


@cache
def environment(peer: str) -> Path:
    """The `bin` folder of the peer's environment, brought up to date, on the same Python as the product's."""
    folder = WORK / "environments" / peer
    _uv("venv", "--allow-existing", "--python", sys.executable, folder)
    _uv("pip", "install", "--exact", "--python", folder, *requirements(peer))
    return folder / "bin"


@cache
def node_modules(peer: str) -> Path:
    """The same for a peer from npm. No package's own script is run."""
    folder = WORK / "environments" / peer
    options = "--save-exact", "--ignore-scripts", "--omit=optional", "--no-audit", "--no-fund", "--no-update-notifier"
    install: list[str | Path] = ["npm", "install", "--prefix", folder, "--loglevel=error", *options]
    subprocess.run([*install, *requirements(peer)], check=True, stdout=subprocess.DEVNULL)
    return folder / "node_modules"


def _uv(*arguments: str | Path) -> None:
    subprocess.run([PRODUCT / "uv", "--quiet", *arguments], check=True)
