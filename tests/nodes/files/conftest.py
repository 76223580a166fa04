import pytest

import levada


@pytest.fixture
def read():
    return lambda path, **config: levada.run_node("file_reader", {"path": str(path), **config})


@pytest.fixture
def write():
    return lambda path, data, **config: levada.run_node("file_writer", {"path": str(path), **config}, data)


@pytest.fixture
def make(tmp_path):
    """Put files, given as text or bytes by name, in the test's folder."""

    def make(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)

    return make
