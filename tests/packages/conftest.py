import importlib.util
import json
from pathlib import Path
from textwrap import dedent

import pytest

# Tests are not importable by name, and the server's fixture lives beside its own tests.
_spec = importlib.util.spec_from_file_location("server_fixtures", Path(__file__).parents[1] / "server/conftest.py")
_server_fixtures = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(_server_fixtures)
serve = _server_fixtures.serve


@pytest.fixture
def write_package(tmp_path):
    """Write a package's folder from a manifest (text or a mapping) and files (text or bytes, by path)."""

    def write(manifest, files, name="tools"):
        text = manifest if isinstance(manifest, str) else json.dumps(manifest, indent=1)
        for path, content in ({"manifest.json": text} | files).items():
            file = tmp_path / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(dedent(content).encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
