from levada.node import Context, Data, Example, FilePath, Record
from levada.nodes.code._command import CommandNode, standard_input
from levada.nodes.code._script import Script
from levada.workers import run_command
from levada.workers.guard import SHELL


class ShellCommand(CommandNode, type="shell_command"):
    """Run a command with `/bin/sh`. The input is its standard input: text and bytes as they are, all else as JSON.

    A template is one argument, or a part of one within quotes or a here-document, and is never read as shell text. An
    exit code other than 0 fails the step as `command_failed`, with the output in the error. The command inherits no
    `LEVADA_*` variable, and may print 64 MiB on each stream.
    """

    command: Script
    """One line or many."""
    working_directory: FilePath | None = None
    """By default, the flow's folder."""

    async def run(self, context: Context, data: Data = None) -> Record:
        completed = await run_command(
            [SHELL, "-c", "--", self.command.text],
            input=await standard_input(data, context),
            folder=self.working_directory.path if self.working_directory else context.folder,
            env=self.env | self.command.variables,
        )
        return self.outcome(completed)

    examples = [
        Example({"command": "tr a-z A-Z"}, given="quiet", out={"stdout": "QUIET", "stderr": "", "exit_code": 0}),
        Example({"command": "test -f report.pdf"}, fails="command_failed"),
    ]
