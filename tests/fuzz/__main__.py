"""Whatever goes into a parser, a result or a clear error comes out. From tests/: `python -m fuzz [TARGET...]`."""

import argparse
import faulthandler
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from itertools import islice
from random import Random

from fuzz.targets import TARGETS

from levada.expressions import ExpressionError
from levada.problems import Failure, Invalid

MAX_MEMORY = 3 * 2**30
MAX_CPU_SECONDS = 10
"""For one input."""


class Forbidden(BaseException):
    """No `except Exception` on the way may hide it."""


def out_of_time(*_):
    raise Forbidden(f"more than {MAX_CPU_SECONDS} s of CPU")


def stay_in_process(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "subprocess.Popen", "os.system"):
        raise Forbidden(event)


def outcome_of(call):
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
    # A signal's handler waits for code in C to return.
    faulthandler.dump_traceback_later(MAX_CPU_SECONDS * 6, exit=True)
    try:
        call()
    except (Invalid, Failure, ExpressionError):
        return "refused"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        faulthandler.cancel_dump_traceback_later()
    return "accepted"


def fuzz(name, seed, seconds, inputs):
    """Prints the first fault from each line of code, and gives the number of faults."""
    counts, seen, end = Counter(accepted=0, refused=0, faults=0), set(), time.process_time() + seconds
    for number, call in enumerate(islice(TARGETS[name](Random(seed)), inputs)):
        try:
            counts[outcome_of(call)] += 1
        except (Exception, Forbidden) as error:
            counts["faults"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            if (kind := (type(error), frames[-1].filename, frames[-1].lineno)) not in seen:
                seen.add(kind)
                print(f"FAULT in {name}, seed {seed}, input {number}: {call.args!a}")
                print(*traceback.format_list(frames[-4:]), f"{error!a}", sep="", flush=True)
        if time.process_time() > end:
            break
    print(f"{name}, seed {seed}:", ", ".join(f"{count} {what}" for what, count in counts.items()), flush=True)
    return counts["faults"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS), help=", ".join(TARGETS))
    parser.add_argument("--seed", type=int, default=Random().randrange(10**6))
    parser.add_argument("--seconds", type=float, default=60, help="of CPU, for each target")
    parser.add_argument("--inputs", type=int, help="the most for each target")
    given = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    signal.signal(signal.SIGPROF, out_of_time)
    sys.addaudithook(stay_in_process)
    with tempfile.TemporaryDirectory() as home:
        os.environ["LEVADA_HOME"] = home
        return sum(fuzz(name, given.seed, given.seconds, given.inputs) for name in given.targets) > 0


if __name__ == "__main__":
    sys.exit(main())
