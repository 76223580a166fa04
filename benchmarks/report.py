"""Results as Markdown tables that also line up in a terminal."""

import os
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version

from benchmarks.environments import requirements
from benchmarks.race import Race, Rate
from benchmarks.targets import CLOCKS, MB, Clock, Result, Results, Verdict

PEERS = ("cupyd", "dbos", "duckdb", "langgraph", "pandas", "polars")


def heading(runs: int) -> str:
    pins = [pin.replace("==", " ") for peer in PEERS for pin in requirements(peer) if pin.startswith(f"{peer}==")]
    return (
        f"# Levada {version('levada')} beside {', '.join(pins)}\n\n"
        f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"load {os.getloadavg()[0]:.1f} at the start. Median (lowest to highest) of {runs}."
    )


def section(race: Race, results: Results) -> str:
    figures = [
        {"Entrant": entrant.name, **_speed(result, race.rate), "Peak memory": f"{result.peak / MB:,.0f} MB"}
        for entrant, result in results.items()
    ]
    verdicts = [_verdict(target.judge(results)) for target in race.targets]
    return f"{race.title}\n\n{_table(figures)}\n\n{_table(verdicts)}"


def _speed(result: Result, rate: Rate | None) -> dict[str, str]:
    if rate:
        times = result.times("work")
        middle, low, high = (rate.amount / seconds for seconds in (result.seconds("work"), max(times), min(times)))
        return {f"{rate.things.capitalize()} a second": f"{middle:,.0f} ({low:,.0f} to {high:,.0f})"}
    return {title.capitalize(): _duration(result, clock) for clock, title in CLOCKS.items()}


def _duration(result: Result, clock: Clock) -> str:
    times = result.times(clock)
    return f"{result.seconds(clock):.3f} s ({min(times):.3f} to {max(times):.3f})" if times else ""


def _verdict(verdict: Verdict) -> dict[str, str]:
    outcome = "met" if verdict.met else "MISSED"
    return {"What": verdict.subject, "Measured": verdict.measured, "Target": verdict.target, "Outcome": outcome}


def _table(rows: Sequence[Mapping[str, str]]) -> str:
    """Columns with nothing in them are left out."""
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    widths = {title: max(len(title), *(len(row[title]) for row in rows)) for title in titles}
    lines = [{title: title for title in titles}, {title: "-" * widths[title] for title in titles}, *rows]
    return "\n".join(f"| {' | '.join(line[title].ljust(widths[title]) for title in titles)} |" for line in lines)
