"""A stream step as it is about to run, and how those of a tree are grouped into loops."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from levada.streams.classes import Loader, StreamStep
from levada.workers import UserCode

MOST_FUSED = 16
"""Python compiles no more than 20 loops within each other."""


class Stage(NamedTuple):
    kind: type[StreamStep]
    code: UserCode | None
    """None if `kind` does the work by itself."""
    input: Any = None
    """What feeds it, unless a stream does."""
    bucket_size: int = StreamStep.bucket_size
    workers: int = 0
    """How many worker processes run it. With none it runs in the main process."""
    input_key: str | None = None
    size: int | None = None
    is_remote: bool = False
    """Its worker processes are on the cluster."""

    path: str = ""
    parent: str | None = None
    """The path of the stage whose stream feeds it."""
    is_spooled: bool = False
    """Something that takes no stream reads its items."""

    @property
    def place(self) -> tuple[int, bool]:
        return self.workers, self.is_remote


def gathering(items: list[Any]) -> Stage:
    """A stage that only adds what it takes to a list."""
    return Stage(Loader, UserCode.of(items.append, None, Path()))


def fuse(stages: Sequence[Stage]) -> list[list[Stage]]:
    """Group the stages of a tree, each after its parent, into segments: neighbours that run in the same place."""
    segments: list[list[Stage]] = []
    segment_of: dict[str | None, list[Stage]] = {}
    for stage in stages:
        segment = segment_of.get(stage.parent)
        if segment is None or segment[0].place != stage.place or len(segment) == MOST_FUSED:
            segments.append(segment := [])
        segment.append(stage)
        segment_of[stage.path] = segment
    return segments
