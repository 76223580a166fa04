"""What the nodes that run a command share: its settings, its input and its result."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from levada.data.lazy import Lazy
from levada.data.values import as_text, json_pieces
from levada.node import Context, Failure, Node, Record, Table
from levada.workers import Completed
from levada.workers.guard import ending

_SHOWN_LINES = 5
_SHOWN_CHARACTERS = 1000


class CommandNode(Node):
    env: dict[str, str] = {}
    """Environment variables to add."""
    binary: bool = False
    """Give `stdout` as bytes. Otherwise it must be UTF-8."""

    ports = {"out": "`{stdout, stderr, exit_code}`."}

    def outcome(self, completed: Completed) -> Record:
        stdout, stderr, exit_code = completed
        errors = stderr.decode(errors="backslashreplace")
        text = stdout if self.binary else stdout.decode(errors="backslashreplace")
        output = {"stdout": text, "stderr": errors, "exit_code": exit_code}
        if exit_code:
            # Whole lines only, as a secret that is cut in two would not be masked.
            last = [line for line in errors.splitlines()[-_SHOWN_LINES:] if len(line) <= _SHOWN_CHARACTERS]
            message = f"the command {ending(exit_code)}: " + "\n".join(last)
            raise Failure(message.rstrip().removesuffix(":"), "command_failed", output=output)
        if isinstance(text, str) and text.encode() != stdout:
            raise Failure('the command ran, but what it printed is not UTF-8; set "binary" to get bytes', output=output)
        return output


async def standard_input(data: Any, context: Context) -> AsyncIterator[bytes]:
    """Bytes and text as they are, null as nothing, and all else as JSON."""
    if isinstance(data, Table):
        # A row that cannot be computed must show before the command has acted on the others.
        await context.in_thread(data.spool)

    async def parts() -> AsyncIterator[bytes]:
        rest = _encoded(data)
        while part := await context.in_thread(lambda: next(rest, b"")):
            yield part

    return parts()


def _encoded(data: Any) -> Iterator[bytes]:
    if isinstance(data, Lazy):
        yield from json_pieces(data)
    else:
        yield data if isinstance(data, bytes) else as_text(data).encode()
