"""Puts the canvas into wheels and source archives. It is built aside, so the checkout stays as it is."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLE = Path("src/levada/server/bundle")


class CanvasHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        is_source_archive = (root / "PKG-INFO").is_file()
        if is_source_archive and (root / BUNDLE).is_dir():
            bundle = root / BUNDLE
        elif os.environ.get("LEVADA_BUILD_CANVAS") != "0" and (npm := shutil.which("npm")):
            bundle = self._build(npm, root / "web")
        else:
            self.app.display_warning("Levada is built without its canvas, which needs Node.js 20 or later.")
            return
        target = BUNDLE if self.target_name == "sdist" else BUNDLE.relative_to("src")
        build_data["force_include"][str(bundle)] = str(target)

    def _build(self, npm: str, source: Path) -> Path:
        # The folder goes when the hook does, after the package is written.
        self._scratch = tempfile.TemporaryDirectory(prefix="levada-canvas-")
        web = Path(self._scratch.name, "web")
        shutil.copytree(source, web, ignore=shutil.ignore_patterns("node_modules"))
        for arguments in (["ci", "--include=dev"], ["run", "build"]):
            if subprocess.run([npm, *arguments], cwd=web).returncode:
                self.app.abort(
                    f"The canvas could not be built: `npm {' '.join(arguments)}` failed. "
                    "It needs Node.js 20 or later. To install all else, set LEVADA_BUILD_CANVAS=0."
                )
        return web.parent / BUNDLE
