"""Sending the many files of a partitioned output, which no service takes at a stroke."""

import asyncio
from contextlib import suppress
from pathlib import Path

from levada.node import Failure
from levada.nodes._file_content import MANIFEST, check_no_rivals
from levada.nodes.connectors._objects.backend import Backend
from levada.nodes.connectors._objects.transfer import for_each

_TIDYING_SECONDS = 10


async def add_files(backend: Backend, files: dict[str, Path]) -> None:
    """The keys are this step's alone, so if one file fails the others are taken back, while the service answers."""
    started = []

    async def put(key: str) -> None:
        started.append(key)
        await backend.put(files[key], key)

    try:
        await for_each(files, put, backend.concurrency)
    except BaseException:
        with suppress(Failure, TimeoutError):
            await asyncio.wait_for(for_each(started, backend.delete, backend.concurrency), _TIDYING_SECONDS)
        raise


async def replace_folder(backend: Backend, folder: str, files: dict[str, Path], scratch: Path) -> None:
    """At any instant the manifest has every file of ours that is there, so the next write mends a broken one."""
    listed = {entry.key: entry async for entry in backend.list(folder, None) if entry.key.startswith(folder)}
    present = {key.removeprefix(folder) for key in listed}
    manifest, old, new = scratch / MANIFEST, set[str](), set(files)
    if MANIFEST in present:
        await backend.fetch(listed[folder + MANIFEST], manifest)
        old = set(manifest.read_text(errors="replace").split()) & present
    check_no_rivals(backend.url(folder), present - old, new, MANIFEST in present)

    async def record(names: set[str]) -> None:
        manifest.write_text("".join(f"{name}\n" for name in sorted(names)))
        await backend.put(manifest, folder + MANIFEST)

    await record(old | new)
    await for_each(files, lambda name: backend.put(files[name], folder + name), backend.concurrency)
    if stale := old - new:
        await for_each(stale, lambda name: backend.delete(folder + name), backend.concurrency)
        await record(new)
