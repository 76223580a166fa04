import subprocess
import sys

import pytest

from levada.data.disk import replacing


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")

    def write():
        with replacing(path) as draft:
            draft.write_text("ne")
            raise KeyError

    with pytest.raises(KeyError):
        write()
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_the_next_write_clears_what_a_kill_left(tmp_path):
    path = tmp_path / "a.txt"
    killed = """
import os, pathlib, sys
from levada.data.disk import replacing
with replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    os._exit(9)
"""
    for _ in range(2):
        subprocess.run([sys.executable, "-c", killed, path], check=False)
    assert len([left for left in tmp_path.rglob("*") if left.is_file()]) == 1
    with replacing(path) as draft:
        draft.write_text("whole")
    assert list(tmp_path.iterdir()) == [path]


def test_two_writers_of_one_file_leave_each_other_alone(tmp_path):
    path = tmp_path / "a.txt"
    with replacing(path) as slow:
        slow.write_text("slow")
        with replacing(path) as quick:
            quick.write_text("quick")
        assert path.read_text() == "quick"
    assert (path.read_text(), list(tmp_path.iterdir())) == ("slow", [path])


def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    path, link = tmp_path / "a.txt", tmp_path / "latest.txt"
    path.touch(mode=0o600)
    link.symlink_to(path)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)
