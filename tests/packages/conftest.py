import json
from textwrap import dedent

import pytest
from serving import serve

__all__ = ["serve"]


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
