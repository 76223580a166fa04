"""What a wheel holds. The other tests run from the checkout, where no file can be missing."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from services.running import needs

ROOT = Path(__file__).parents[1]
SOURCES = ["src", "web", "pyproject.toml", "hatch_build.py", "README.md", "LICENSE", ".gitignore"]


def test_a_wheel_holds_the_canvas_and_every_file_of_the_package(tmp_path):
    needs(shutil.which("npm"), "npm")
    uv = needs(shutil.which("uv", path=Path(sys.executable).parent), "uv")
    needs((ROOT / ".git").exists(), "a git checkout")
    tracked = subprocess.check_output(["git", "ls-files", *SOURCES], cwd=ROOT, text=True).splitlines()
    for name in tracked:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)

    # Installing the checkout has filled npm's cache.
    env = os.environ | {"LEVADA_BUILD_CANVAS": "1", "npm_config_prefer_offline": "true", "npm_config_audit": "false"}
    subprocess.run([uv, "build", "--wheel", "--python", sys.executable], cwd=tmp_path, env=env, check=True)

    (path,) = tmp_path.glob("dist/*.whl")
    with ZipFile(path) as wheel:
        held = {name for name in wheel.namelist() if name.startswith("levada/")}
        page = wheel.read("levada/server/bundle/index.html").decode()
    canvas = {name for name in held if name.startswith("levada/server/bundle/")}
    assert held - canvas == {name.removeprefix("src/") for name in tracked if name.startswith("src/")}
    linked = {f"levada/server/bundle/{name}" for name in re.findall(r'assets/[^"]+', page)}
    assert {Path(name).suffix for name in linked} >= {".js", ".css"}
    assert linked <= canvas
