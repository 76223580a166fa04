"""The node API: all that a node needs, whether it is built in or a user's own."""

from levada.data.table import Table
from levada.data.values import Record
from levada.expressions import Expression, Template
from levada.node.context import Child, Context, Iteration, Level, Reply
from levada.node.declaration import Effect, Example, Node, Settings
from levada.node.decorator import node
from levada.node.ports import Data, Inputs, Outputs, Rows, as_rows
from levada.node.setting_types import (
    Assembled,
    Code,
    Duration,
    FilePath,
    Filled,
    FromData,
    GuardedExpression,
    NameList,
    NonNegativeInt,
    PositiveInt,
    PythonCode,
    Rate,
    RowExpression,
    RowTemplate,
    Sees,
    TextForm,
    Traced,
    Trusted,
)
from levada.problems import Failure, require

__all__ = [
    "Assembled",
    "Child",
    "Code",
    "Context",
    "Data",
    "Duration",
    "Effect",
    "Example",
    "Expression",
    "Failure",
    "FilePath",
    "Filled",
    "FromData",
    "GuardedExpression",
    "Inputs",
    "Iteration",
    "Level",
    "NameList",
    "Node",
    "NonNegativeInt",
    "Outputs",
    "PositiveInt",
    "PythonCode",
    "Rate",
    "Record",
    "Reply",
    "RowExpression",
    "RowTemplate",
    "Rows",
    "Sees",
    "Settings",
    "Table",
    "Template",
    "TextForm",
    "Traced",
    "Trusted",
    "as_rows",
    "node",
    "require",
]
