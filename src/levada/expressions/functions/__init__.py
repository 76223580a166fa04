"""The functions of the language, by family. This is loaded when an expression first calls one."""

from levada.expressions.functions import checks, collections, dates, encodings, numbers, outside, patterns, text
from levada.expressions.functions.registry import FUNCTIONS

__all__ = ["FUNCTIONS", "checks", "collections", "dates", "encodings", "numbers", "outside", "patterns", "text"]
