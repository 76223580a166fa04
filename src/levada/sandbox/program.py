"""What the engine sends to a worker: the code and its limits."""

from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from levada.problems import Failure

if TYPE_CHECKING:
    from levada.sandbox.host import Host

Language = Literal["javascript", "typescript", "python"]
FAILED = "CODE_EXECUTION_FAILED"
MEGABYTE = 2**20
_LONGEST_MESSAGE = 2_000
_LONGEST_EXCERPT = 100


class Interpreter(Protocol):
    def call(self, inputs: Any, host: "Host") -> Any:
        """Run the program in a fresh state."""


class Program(NamedTuple):
    language: Language
    code: str
    memory_limit_mb: int
    output_limit_mb: int
    title: str = "the code"
    memory_setting: str = "memory_limit_mb"
    """Where the user sets `memory_limit_mb`."""

    def failure(self, message: str, line: int | None = None) -> Failure:
        place = ""
        if line is not None:
            lines = self.code.rstrip().split("\n")
            line = min(line, len(lines))
            place = f" at line {line} ({_cut(lines[line - 1].strip(), _LONGEST_EXCERPT)})"
        return Failure(f"{self.title} failed{place}: {_cut(message, _LONGEST_MESSAGE)}", FAILED)

    def out_of_memory(self, line: int | None = None) -> Failure:
        advice = f'raise "{self.memory_setting}"'
        return self.failure(f"it needs more than {self.memory_limit_mb} MB of memory; {advice}", line)

    def check_output(self, size: int) -> None:
        if size > self.output_limit_mb * MEGABYTE:
            raise self.failure(f'its result is larger than {self.output_limit_mb} MB; raise "output_limit_mb"')


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}..."


def prepare(language: Language) -> None:
    """Load what a language needs, so that no call's time limit counts that."""
    code = "def run(): pass" if language == "python" else "function run() {}"
    execute(Program(language, code, memory_limit_mb=16, output_limit_mb=1), None, datetime.min)


def execute(program: Program, inputs: Any, now: datetime) -> Any:
    from levada.sandbox.host import Host

    return _interpreter(program).call(inputs, Host(now))


@lru_cache
def _interpreter(program: Program) -> Interpreter:
    if program.language == "python":
        from levada.sandbox.python import Python

        return Python(program)
    from levada.sandbox.javascript import JavaScript
    from levada.sandbox.typescript import TypeScript

    return TypeScript(program) if program.language == "typescript" else JavaScript(program, program.code)
