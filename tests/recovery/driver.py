"""The `levada` command in a process that can kill itself at a named point.

A point is "before" or "after" an event. An event is a journal entry in a commit, such as "ENDED each/1/post" or, in a
child run, "child: FINISHED"; or "REPLACED a.csv"; or "commit 3". An event that comes again is "STARTED post #2".
"""

import json
import multiprocessing
import os
import signal
import sys
import time
from collections import Counter
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import mkdtemp

from levada.cli.main import main
from levada.data import codec
from levada.store import entries
from levada.store.runs import Runs

PATIENCE_SECONDS = 30
KINDS = {number: name for name, number in vars(entries).items() if name.isupper() and name[0] != "_"}

# A fork of a process that has imported everything starts in a few milliseconds.
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [
        *("pytest", "duckdb", "pyarrow", "aiohttp", "psycopg", "levada.data.query", "levada.data.reading"),
        *(f"levada.cli.{name}" for name in ("main", "run", "resume", "runs")),
        *(f"levada.nodes.{name}" for name in ("connectors.webhook_post", "files.file_reader", "files.file_writer")),
    ]
)


def eventually(condition):
    """Give the condition's value once it holds."""
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "the condition never held"
        time.sleep(0.005)
    return value


class Command:
    """Starts at once, in the current folder and with the current store."""

    def __init__(self, arguments, kill_at, scratch):
        self._files = Path(mkdtemp(dir=scratch))
        (self._files / "trace").touch()
        store = {name: os.environ.get(name, "") for name in ("LEVADA_HOME", "LEVADA_DATABASE_URL")}
        self.process = _forks.Process(target=_carry_out, args=([*map(str, arguments)], kill_at, store, self._files))
        self.process.start()

    def send(self, number):
        if self.process.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, number)
        return self

    def wait(self):
        self.process.join(PATIENCE_SECONDS)
        assert self.code is not None, f"it hangs after {self.events}"
        assert "Traceback" not in self.stderr, self.stderr
        return self

    def reach(self, event):
        eventually(lambda: event in self.events)
        return self

    @property
    def code(self):
        return self.process.exitcode

    @property
    def was_killed(self):
        return self.code == -signal.SIGKILL

    @property
    def json(self):
        return json.loads((self._files / "stdout").read_text())

    @property
    def stderr(self):
        return (self._files / "stderr").read_text()

    @property
    def boundaries(self):
        """The events of each commit and each replacement that has been made."""
        return [json.loads(line) for line in (self._files / "trace").read_text().split("\n")[:-1]]

    @property
    def events(self):
        return [event for boundary in self.boundaries for event in boundary]


def _carry_out(arguments, kill_at, store, files):
    for name in [name for name in os.environ if name.startswith("LEVADA_")]:
        del os.environ[name]
    os.environ.update(store)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(files / name, os.O_WRONLY | os.O_CREAT), descriptor)
    _Tripwire(kill_at, files / "trace").lay()
    sys.argv = ["levada", *arguments]
    main()


class _Tripwire:
    def __init__(self, kill_at, trace):
        self._kill_at = kill_at
        self._trace = os.open(trace, os.O_WRONLY | os.O_APPEND)
        self._seen = Counter()
        self._commits = 0

    def lay(self):
        commit, replace = Runs.commit, Path.replace

        def committing(runs, changes, patient=True):
            events = [f"commit {self._commits + 1}", *(event for change in changes for event in _events_of(change))]
            stored = self._cross(events, lambda: commit(runs, changes, patient))
            self._commits += 1
            return stored

        Runs.commit = committing
        Path.replace = lambda draft, path: self._cross([f"REPLACED {path.name}"], lambda: replace(draft, path))

    def _cross(self, events, action):
        seen, names = self._seen.copy(), []
        for event in events:
            seen[event] += 1
            names.append(event if seen[event] == 1 else f"{event} #{seen[event]}")
        self._trip("before", names)
        result = action()
        self._seen.update(events)
        os.write(self._trace, f"{json.dumps(names)}\n".encode())
        self._trip("after", names)
        return result

    def _trip(self, side, names):
        if any(self._kill_at == f"{side} {name}" for name in names):
            os.kill(os.getpid(), signal.SIGKILL)


def _events_of(change):
    whose = "child: " if change.row.parent else ""
    for kind, *fields in codec.decode_all(BytesIO(change.entries), lambda code, data: None):
        if kind == entries.ITERATED:
            yield f"{whose}ITERATED {fields[0]}/{fields[1]}"
        # Any step may be announced as started, if it takes long enough, so only the start of a write is an event.
        elif kind in (entries.ENDED, entries.PARKED, entries.NOTED) or (kind == entries.STARTED and fields[4]):
            yield f"{whose}{KINDS[kind]} {fields[0]}{fields[1]}"
        elif kind not in (entries.STARTED, entries.LOGGED):
            yield f"{whose}{KINDS[kind]}"
