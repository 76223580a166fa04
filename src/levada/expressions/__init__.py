"""The expression language: Python's expression syntax over data only, run in Python or compiled to SQL."""

from levada.expressions.environment import Environment, Names
from levada.expressions.errors import ExpressionError, Missing, NoSql
from levada.expressions.expression import Expression
from levada.expressions.template import Template
from levada.expressions.translation import Reference

__all__ = ["Environment", "Expression", "ExpressionError", "Missing", "Names", "NoSql", "Reference", "Template"]
