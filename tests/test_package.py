"""What programs and scripts may rely on. A name that leaves one of these lists breaks them."""

import click
import pytest

import levada
import levada.node
import levada.testing
from levada.cli.main import levada as command_line

PUBLIC_NAMES = {
    levada: [
        *("Bulker", "DeBulker", "Extractor", "Failure", "Filter", "Flow", "Invalid", "Loader", "NodeResult"),
        *("Problem", "Run", "RunError", "RunFailed", "Step", "Table", "Transformer"),
        *("approve", "aresume", "cancel", "get_run", "load", "nodes", "resume", "run_node", "step"),
    ],
    levada.node: [
        *("Assembled", "Child", "Code", "Context", "Data", "Duration", "Effect", "Example", "Expression", "Failure"),
        *("FilePath", "Filled", "FromData", "GuardedExpression", "Inputs", "Iteration", "Level", "NameList", "Node"),
        *("NonNegativeInt", "Outputs", "PositiveInt", "PythonCode", "Rate", "Record", "Reply", "RowExpression"),
        *("RowTemplate", "Rows", "Sees", "Settings", "Table", "Template", "TextForm", "Traced", "Trusted"),
        *("as_rows", "node", "require"),
    ],
    levada.testing: ["Case", "flow_tests", "run_flow"],
}
COMMANDS = [
    *("run", "validate", "explain", "test", "init", "serve", "resume", "approve"),
    *("runs cancel", "runs list", "runs prune", "runs show", "state reset", "state set", "state show"),
    *("secrets delete", "secrets list", "secrets set", "nodes list", "nodes show"),
    *("packages build", "packages install", "packages list", "packages new", "packages remove", "schema"),
]


@pytest.mark.parametrize("module", PUBLIC_NAMES, ids=lambda module: module.__name__)
def test_the_public_names(module):
    assert module.__all__ == PUBLIC_NAMES[module]
    assert [name for name in module.__all__ if not hasattr(module, name)] == []


def commands_of(group, above=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands_of(command, f"{above}{name} ")
        else:
            yield above + name


def test_the_commands():
    assert list(commands_of(command_line)) == COMMANDS
