"""The engine's side of one worker process."""

import asyncio
import codecs
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from levada.data.work import current_work
from levada.problems import Failure
from levada.workers.guard import Group, ending, outside_environment
from levada.workers.messages import LENGTH, pack, unpack
from levada.workers.prints import Lines, Log

T = TypeVar("T")

_START = os.path.join(os.path.dirname(__file__), "start.py")
_RETIRING_MILLISECONDS = 1000
_READ_BYTES = 65_536
_MOST_READS = 16
"""Enough to empty a pipe, and few enough that code which prints without end cannot hold the event loop."""


class Worker:
    """Makes calls in the order they were given, and keeps its state between them.

    What the function raises comes back as a `Failure`. So does a crash, as `worker_crashed`.
    """

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._prints, printed = os.pipe()
        try:
            self._group = Group(
                [sys.executable, "-P", _START, str(theirs.fileno()), *map(str, sys.path)],
                outside_environment(),
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                pass_fds=[theirs.fileno()],
            )
        except BaseException:
            self._close()
            raise
        finally:
            theirs.close()
            os.close(printed)
        self._socket.setblocking(False)
        os.set_blocking(self._prints, False)
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._lines = Lines(lambda _: None)
        self._unsent: deque[memoryview] = deque()
        self._received = bytearray()
        self._answers: deque[bytearray] = deque()
        self._owed = 0
        self._is_printing = True
        self._has_hung_up = False
        self._exit_code: int | None = None

    async def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(*arguments)`, there. Cancelling this ends the worker."""
        self._queue(function, arguments)
        try:
            while not self._answers and not self._has_hung_up:
                await self._stirring()
                self._exchange()
        except BaseException:
            self.end()
            raise
        answer: T = self._take()
        return answer

    def submit(self, function: Callable[..., Any], *arguments: Any) -> None:
        """In a thread: hand a call over. More may follow before its `result` is taken."""
        self._queue(function, arguments)
        self._block_while(lambda: bool(self._unsent))

    def post(self, function: Callable[..., Any], *arguments: Any) -> None:
        """As `submit`, but it never waits: what does not fit the socket is sent while a `result` is awaited."""
        self._queue(function, arguments)

    def result(self, seconds: float | None = None) -> Any:
        """In a thread: wait for the oldest call's result. Cancelling the thread's work ends the worker.

        So does a wait of more than `seconds`, which raises `TimeoutError`.
        """
        self._block_while(lambda: not self._answers, None if seconds is None else time.monotonic() + seconds)
        return self._take()

    def kill(self) -> None:
        """From any thread. Whoever waits for a result sees a crash."""
        if self._exit_code is None:
            self._has_hung_up = True
            self._group.kill()

    def print_to(self, log: Log) -> None:
        self._lines.finish()
        self._lines = Lines(log)

    def is_ready(self) -> bool:
        """Whether it is alive and owes nothing."""
        if not self._has_hung_up:
            self._receive()
        return not self._owed and not self._has_hung_up

    def retire(self) -> None:
        """Let an idle worker exit by itself, so that the code's open files are flushed and its exit hooks run."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            poll = select.poll()
            poll.register(self._socket, select.POLLIN)
            poll.poll(_RETIRING_MILLISECONDS)
        self.end()

    def end(self) -> int:
        if self._exit_code is None:
            self._has_hung_up = True
            self._exit_code = self._group.end()
            self._hear()
            self._lines.finish()
            self._close()
        return self._exit_code

    def _close(self) -> None:
        self._socket.close()
        os.close(self._prints)

    def _queue(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._unsent.append(pack((function, arguments), "the code or its input"))
        self._owed += 1
        self._send()

    def _take(self) -> Any:
        if not self._answers:
            code = self.end()
            hint = "; it may have run out of memory" if code == -signal.SIGKILL else ""
            raise Failure(f"the worker process {ending(code)} while it ran the code{hint}", "worker_crashed")
        self._owed -= 1
        self._lines.finish()
        result, failure = unpack(self._answers.popleft(), "the result")
        if failure:
            raise Failure(**failure)
        return result

    def _sources(self) -> list[int]:
        return [self._socket.fileno(), self._prints] if self._is_printing else [self._socket.fileno()]

    async def _stirring(self) -> None:
        """Wait until there is something to read, or room for what is unsent."""
        loop, sources = asyncio.get_running_loop(), self._sources()
        stirred = loop.create_future()

        def stir() -> None:
            if not stirred.done():
                stirred.set_result(None)

        for source in sources:
            loop.add_reader(source, stir)
        if is_sending := bool(self._unsent):
            loop.add_writer(sources[0], stir)
        try:
            await stirred
        finally:
            for source in sources:
                loop.remove_reader(source)
            if is_sending:
                loop.remove_writer(sources[0])

    def _block_while(self, is_waiting: Callable[[], bool], deadline: float | None = None) -> None:
        with current_work().interruptible(self.kill):
            while is_waiting() and not self._has_hung_up:
                if deadline is not None and time.monotonic() > deadline:
                    self.end()
                    raise TimeoutError
                poll = select.poll()
                for source in self._sources():
                    poll.register(source, select.POLLIN)
                if self._unsent:
                    poll.modify(self._socket, select.POLLIN | select.POLLOUT)
                poll.poll(None if deadline is None else 1000 * min(max(deadline - time.monotonic(), 0), 60))
                self._exchange()

    def _exchange(self) -> None:
        # What was printed before an answer is in the pipe by the time the answer is here, so that is read last.
        self._send()
        self._receive()
        self._hear()

    def _send(self) -> None:
        with suppress(BlockingIOError, ConnectionError):
            while self._unsent and not self._has_hung_up:
                self._unsent[0] = self._unsent[0][self._socket.send(self._unsent[0]) :]
                if not self._unsent[0]:
                    self._unsent.popleft()

    def _receive(self) -> None:
        received = self._received
        try:
            while len(part := self._socket.recv(_READ_BYTES)) == _READ_BYTES:
                received += part
            received += part
            self._has_hung_up |= not part
        except BlockingIOError:
            pass
        except ConnectionError:
            self._has_hung_up = True
        while len(received) >= LENGTH.size and len(received) >= (end := LENGTH.size + LENGTH.unpack_from(received)[0]):
            self._answers.append(received[LENGTH.size : end])
            del received[:end]

    def _hear(self) -> None:
        for _ in range(_MOST_READS):
            try:
                printed = os.read(self._prints, _READ_BYTES)
            except BlockingIOError:
                return
            if not printed:
                self._is_printing = False
                return
            self._lines.write(self._decode(printed))
