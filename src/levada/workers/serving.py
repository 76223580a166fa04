"""The worker's side: take a call, make it, answer."""

import os
import sys
from typing import Any

from levada.problems import Failure
from levada.workers.messages import LENGTH, pack, unpack
from levada.workers.tracebacks import user_failure


def serve(socket: int) -> None:
    # The engine learns of a crash when the socket closes, so no child of this process may hold it.
    os.set_inheritable(socket, False)
    os.register_at_fork(after_in_child=lambda: os.dup2(0, socket))
    del sys.argv[1:]
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    with open(socket, "rb", closefd=False) as calls, open(socket, "wb", closefd=False) as answers:
        while length := calls.read(LENGTH.size):
            answers.write(answer(calls.read(*LENGTH.unpack(length))))
            answers.flush()


def answer(call: bytes) -> memoryview:
    try:
        function, arguments = unpack(call, "the code or its input")
        del call
        return pack((function(*arguments), None), "the result")
    except BaseException as error:
        return refusal(user_failure(error))
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def answer_whole(call: bytes) -> bytes:
    """For a call that came from afar: its answer stays packed on the way back."""
    return bytes(answer(call))


def refusal(failure: Failure) -> memoryview:
    """As its fields, since a subclass may have a constructor of its own."""
    fields: dict[str, Any] = {name: getattr(failure, name) for name in vars(Failure(""))}
    try:
        return pack((None, fields), "the failure's output")
    except Failure as stuck:
        return pack((None, fields | {"output": None, "message": f"{failure.message}; {stuck.message}"}), "")
