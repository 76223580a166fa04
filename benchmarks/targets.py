"""What Levada aims at, judged on the results of one race."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal, NamedTuple, Protocol

from benchmarks.entrant import Entrant, Figures

Clock = Literal["process", "work"]
CLOCKS: dict[Clock, str] = {"process": "whole process", "work": "in process"}
MB = 1_000_000


@dataclass(frozen=True)
class Result:
    runs: Sequence[Figures]

    def times(self, clock: Clock) -> list[float]:
        return [seconds for run in self.runs if (seconds := getattr(run, clock)) is not None]

    def seconds(self, clock: Clock) -> float:
        return median(self.times(clock))

    @property
    def peak(self) -> int:
        return max(run.peak for run in self.runs)


Results = Mapping[Entrant, Result]


class Verdict(NamedTuple):
    subject: str
    measured: str
    target: str
    met: bool


class Target(Protocol):
    def judge(self, results: Results) -> Verdict: ...


@dataclass(frozen=True)
class Faster:
    """At least `times` the speed of the best of its rivals."""

    entrant: Entrant
    rivals: Sequence[Entrant]
    times: float
    clock: Clock

    def judge(self, results: Results) -> Verdict:
        best = min(self.rivals, key=lambda rival: results[rival].seconds(self.clock))
        ratio = results[best].seconds(self.clock) / results[self.entrant].seconds(self.clock)
        subject = f"{self.entrant.name}: speed against {best.name}, {CLOCKS[self.clock]}"
        return Verdict(subject, f"{ratio:.2f}x", f"at least {self.times:g}x", ratio >= self.times)


@dataclass(frozen=True)
class Within:
    """At most `times` the time of another entrant."""

    entrant: Entrant
    other: Entrant
    times: float
    clock: Clock

    def judge(self, results: Results) -> Verdict:
        ratio = results[self.entrant].seconds(self.clock) / results[self.other].seconds(self.clock)
        subject = f"{self.entrant.name}: time against {self.other.name}, {CLOCKS[self.clock]}"
        return Verdict(subject, f"{ratio:.2f}x", f"at most {self.times:g}x", ratio <= self.times)


@dataclass(frozen=True)
class PeakUnder:
    entrant: Entrant
    megabytes: int

    def judge(self, results: Results) -> Verdict:
        peak = results[self.entrant].peak / MB
        subject = f"{self.entrant.name}: peak memory"
        return Verdict(subject, f"{peak:,.0f} MB", f"under {self.megabytes:,} MB", peak < self.megabytes)


@dataclass(frozen=True)
class SecondsUnder:
    entrant: Entrant
    seconds: float
    clock: Clock = "work"

    def judge(self, results: Results) -> Verdict:
        taken = results[self.entrant].seconds(self.clock)
        subject = f"{self.entrant.name}: time {CLOCKS[self.clock]}"
        return Verdict(subject, f"{taken:.2f} s", f"under {self.seconds:g} s", taken < self.seconds)
