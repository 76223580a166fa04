"""Replacing a folder of partitions. A hidden list in it says which files are ours; no other is ever removed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from levada.data.disk import draft_folder, exchange, replacing, sync, taking_turns
from levada.node import Context, Failure
from levada.nodes._file_content import MANIFEST, check_no_rivals


@contextmanager
def replacing_folder(path: Path, context: Context) -> Iterator[Path]:
    """Give an empty folder to fill. If the block succeeds, its files take the place of those of the last write."""
    path = Path(os.path.realpath(path))
    if path.exists() and not path.is_dir():
        raise Failure(f'cannot write {path}: it is a file, and "partition_by" makes a folder', "invalid_config")
    for name in _listed(path):
        context.release_file(path / name)
    with draft_folder(path) as private:
        draft = private / "new"
        draft.mkdir()
        yield draft
        new = _files(draft)
        _list(draft, new)
        for folder, _, names in os.walk(draft):
            context.checkpoint()
            for name in (*names, "."):
                sync(Path(folder, name))
        with taking_turns(path):
            _publish(draft, path, new)
    sync(path.parent)


def _publish(draft: Path, path: Path, new: set[str]) -> None:
    if not path.exists():
        draft.rename(path)
        return
    present = _files(path)
    old = _listed(path) & present
    check_no_rivals(path, present - old, new, (path / MANIFEST).exists())
    shutil.copymode(path, draft)
    if old and present == old and exchange(draft, path):
        for latecomer in _files(draft) - old:
            _move(draft / latecomer, path / latecomer)
    else:
        _publish_each(draft, path, old, new)


def _publish_each(draft: Path, path: Path, old: set[str], new: set[str]) -> None:
    """Leaves the folder where it is. At any instant the list has every file of ours that is there."""
    _list(path, old | new)
    for name in old - new:
        (path / name).unlink()
        with suppress(OSError):
            os.removedirs((path / name).parent)
    for name in new:
        _move(draft / name, path / name)
    for folder in {path / parent for name in old | new for parent in Path(name).parents}:
        with suppress(FileNotFoundError):
            sync(folder)
    _list(path, new)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _files(folder: Path) -> set[str]:
    """All below the folder but the folders that lead to something. Links are not followed."""
    found = set()
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        for name in (*files, *links) if files or folders else ["."]:
            found.add(os.path.relpath(os.path.join(parent, name), folder))
    return found - {MANIFEST, "."}


def _listed(folder: Path) -> set[str]:
    try:
        return set((folder / MANIFEST).read_text().split())
    except FileNotFoundError:
        return set()


def _list(folder: Path, names: set[str]) -> None:
    with replacing(folder / MANIFEST) as draft:
        draft.write_text("".join(f"{name}\n" for name in sorted(names)))
