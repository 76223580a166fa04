"""Running a program that ends, with all that it started, when its step or the engine does."""

import asyncio
import errno
import os
from collections.abc import AsyncIterable, Coroutine, Mapping, Sequence
from contextlib import ExitStack, suppress
from subprocess import PIPE
from typing import IO, Any, NamedTuple, cast

from levada.problems import Failure
from levada.workers.guard import SHELL, Group, outside_environment

MAX_OUTPUT_BYTES = 64 * 2**20
"""Of standard output, and of standard error."""

HELD_BACK = [SHELL, "-c", 'read _ && exec "$@"', "sh"]
"""The program starts after a first line of input, which is sent once its guard stands."""


class Completed(NamedTuple):
    stdout: bytes
    stderr: bytes
    exit_code: int
    """Negative for a signal."""


class Output(bytearray):
    """What has come so far on one stream."""

    def add(self, part: bytes) -> None:
        self.extend(part)
        if len(self) > MAX_OUTPUT_BYTES:
            message = f"the command printed more than {MAX_OUTPUT_BYTES >> 20} MiB; send its output to a file instead"
            raise Failure(message, "limit_exceeded")


async def run_command(
    arguments: Sequence[str],
    *,
    input: bytes | AsyncIterable[bytes] = b"",
    folder: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
) -> Completed:
    """Run a program until it has exited and its output is closed. `env` adds to the engine's, less `LEVADA_*`.

    Its whole process group is killed after that, or when this is cancelled, or when the engine dies.
    """
    group = _start(arguments, folder, env or {})
    leader, stdout, stderr = group.leader, Output(), Output()
    pipes = cast(list[IO[bytes]], [leader.stdin, leader.stdout, leader.stderr])

    async def finish() -> None:
        await together(*map(_collect, pipes[1:], (stdout, stderr)))
        pause = 0.0005
        while leader.poll() is None:  # noqa: ASYNC110 (it has closed its output, so it is all but always gone)
            await asyncio.sleep(pause := min(2 * pause, 0.05))

    with ExitStack() as ending:
        for pipe in pipes:
            ending.enter_context(pipe)
            os.set_blocking(pipe.fileno(), False)
        # Before its input closes, so that it never takes a part of the input for the whole.
        ending.callback(group.end)
        await together(finish(), beside=_feed(pipes[0], input))
    return Completed(bytes(stdout), bytes(stderr), leader.returncode)


async def together(*jobs: Coroutine[Any, Any, None], beside: Coroutine[Any, Any, None] | None = None) -> None:
    """Wait for all the jobs, or the first to fail. What runs `beside` them may fail too, but need not finish."""
    try:
        async with asyncio.TaskGroup() as group:
            extra = group.create_task(beside) if beside else None
            await asyncio.wait([group.create_task(job) for job in jobs])
            if extra:
                extra.cancel()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def _start(arguments: Sequence[str], folder: str | os.PathLike[str] | None, env: Mapping[str, str]) -> Group:
    try:
        return Group(
            [*HELD_BACK, *arguments],
            outside_environment() | dict(env),
            cwd=folder,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            bufsize=0,
        )
    except ValueError as error:
        raise Failure(f"the command cannot start: {error}") from None
    except OSError as error:
        if error.errno == errno.E2BIG:
            message = "the command's data is longer than the system allows; pass it as the step's input instead"
            raise Failure(message, "limit_exceeded") from None
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            raise Failure(f'there is no folder "{folder}" for the command to run in', "not_found") from None
        raise


async def _collect(pipe: IO[bytes], output: Output) -> None:
    while (part := pipe.read(65_536)) != b"":
        output.add(part or b"")
        await _ready(pipe, to_write=False)


async def _feed(pipe: IO[bytes], input: bytes | AsyncIterable[bytes]) -> None:
    with suppress(BrokenPipeError):  # A program need not read its input.
        await _write(pipe, b"\n")
        if isinstance(input, bytes):
            await _write(pipe, input)
        else:
            async for part in input:
                await _write(pipe, part)
    pipe.close()


async def _write(pipe: IO[bytes], data: bytes) -> None:
    unsent = memoryview(data)
    while unsent := unsent[pipe.write(unsent) or 0 :]:
        await _ready(pipe, to_write=True)


async def _ready(pipe: IO[bytes], to_write: bool) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    watch, unwatch = (loop.add_writer, loop.remove_writer) if to_write else (loop.add_reader, loop.remove_reader)
    watch(pipe, ready.set)
    try:
        await ready.wait()
    finally:
        unwatch(pipe)
