"""A race: entrants do the same work in turn, round after round, and each round is checked."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.entrant import Disqualified, Entrant, Figures
from benchmarks.environments import WORK
from benchmarks.targets import Result, Results, Target


class Rate(NamedTuple):
    """How many things one piece of work holds, to show it as so many a second."""

    amount: int
    things: str


@dataclass(frozen=True)
class Race:
    title: str
    entrants: Sequence[Entrant]
    targets: Sequence[Target]
    rate: Rate | None = None
    output: Any = None
    """What every entrant must give as `output`."""
    check: Callable[[Mapping[Entrant, Path]], None] | None = None
    """Looks at what a round left in the entrants' folders, and raises `Disqualified`."""

    def run(self, runs: int) -> Results:
        WORK.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="race-", dir=WORK) as scratch:
            folders = {entrant: Path(scratch, str(place)) for place, entrant in enumerate(self.entrants)}
            for entrant, folder in folders.items():
                entrant.furnish(folder)
            self._round(folders, first=0)  # untimed: it compiles byte code, creates stores and fills the page cache
            rounds = [self._round(folders, first=number % len(folders)) for number in range(runs)]
        return {entrant: Result([figures[entrant] for figures in rounds]) for entrant in self.entrants}

    def _round(self, folders: Mapping[Entrant, Path], first: int) -> dict[Entrant, Figures]:
        figures = {}
        for entrant in [*self.entrants[first:], *self.entrants[:first]]:
            figures[entrant], output = entrant.run(folders[entrant])
            if self.output is not None and output != self.output:
                raise Disqualified(f"{entrant.name} gave {output!r:.200}, not {self.output!r:.200}")
        if self.check:
            self.check(folders)
        return figures
