"""The shape of a group of settings, and of any annotation in one."""

import ast
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec

from levada.data.yaml import Trail
from levada.expressions import Environment, Expression, Template
from levada.node import code_shapes, shapes
from levada.node.ports import Data
from levada.node.reading import BAD, Fault, Pending, Reading, Shape, name_of, unfit
from levada.node.setting_types import Assembled, Sees, TextForm, Traced, Verbatim
from levada.problems import listing, suggest

T = TypeVar("T")

# Any text may come from a secret, so no type tells which should. A form offers the stored ones for these names.
_SECRET_KEY = re.compile(r"\w+_ref|(\w+_)?(password|passphrase|secret)|token|bearer|hmac")


class Group(Shape):
    """The fields of a `Settings` class, or of any other Struct."""

    expected = "a mapping"

    def __init__(self, kind: type[msgspec.Struct]) -> None:
        self.kind = kind
        self.one_of: tuple[str, ...] = getattr(kind, "one_of", ())
        self.tag_key, self.tag = kind.__struct_config__.tag_field, kind.__struct_config__.tag

    @cached_property
    def fields(self) -> dict[str, tuple[msgspec.structs.FieldInfo, Shape]]:
        """By the name that users write."""
        return {field.encode_name: (field, shape_of(field.type)) for field in msgspec.structs.fields(self.kind)}

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        if not isinstance(value, dict):
            return shapes.misfit(self, value, trail, reading)
        before = len(reading.faults)
        arguments = shapes.gather(self.read_fields(value, trail, reading))
        if len(reading.faults) > before:
            return BAD
        if type(arguments) is Pending:
            return self._later(arguments, trail)
        try:
            return self.kind(**arguments)
        except ValueError as error:
            return reading.fault(trail, _within(str(error), trail), on_key=True)

    def read_fields(self, given: dict[str, Any], trail: Trail, reading: Reading) -> dict[str, Any]:
        self._check_keys(given, trail, reading)
        return {
            field.name: reading.read(shape, given[key], (*trail, key))
            for key, (field, shape) in self.fields.items()
            if key in given
        }

    def _later(self, arguments: Pending, trail: Trail) -> Pending:
        def build(env: Environment) -> Any:
            filled = arguments.fill(env)
            try:
                return self.kind(**filled)
            except ValueError as error:
                raise unfit(Fault(trail, _within(str(error), trail))) from None

        return Pending(build)

    def _check_keys(self, given: dict[str, Any], trail: Trail, reading: Reading) -> None:
        hints = ""
        for key in given:
            if key not in self.fields:
                hint = suggest(str(key), self.fields, f"{reading.noun}s")
                reading.fault((*trail, key), _within(f'has no {reading.noun} "{key}"', trail), hint, on_key=True)
                hints += hint if hint.endswith("?") else ""
        # A misspelt key is one fault, not also a missing one.
        for key, (field, _) in self.fields.items():
            if field.required and key not in given and f'"{key}"' not in hints:
                reading.fault(trail, _within(f'needs the {reading.noun} "{key}"', trail), on_key=True)
        chosen = [key for key in self.one_of if key in given or f'"{key}"' in hints]
        if self.one_of and len(chosen) != 1:
            message = f"takes only one of {listing(chosen)}" if chosen else f"needs one of {listing(self.one_of)}"
            reading.fault(trail, _within(message, trail), on_key=True)

    def suits(self, value: Any) -> bool:
        return isinstance(value, dict)

    def schema(self) -> dict[str, Any]:
        docs = field_docs(self.kind)
        properties = {}
        for key, (field, shape) in self.fields.items():
            properties[key] = shape.schema() | ({"description": docs[field.name]} if field.name in docs else {})
            if _SECRET_KEY.fullmatch(key):
                properties[key]["x-secret"] = True
            if isinstance(field.default, str | int | float):
                properties[key]["default"] = str(field.default) if isinstance(field.default, str) else field.default
        required = [key for key, (field, _) in self.fields.items() if field.required]
        schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
        return schema | ({"oneOf": [{"required": [key]} for key in self.one_of]} if self.one_of else {})


class Either(Shape):
    def __init__(self, members: list[Shape], nullable: bool) -> None:
        self.members = members
        self.nullable = nullable
        self.takes_templates = all(member.takes_templates for member in members)
        self.own_names = members[0].own_names
        self.expected = " or ".join(dict.fromkeys(member.expected for member in members))

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        if value is None and self.nullable:
            return None
        if len(self.members) == 1:
            return self.members[0].read(value, trail, reading)
        for member in self.members:
            if member.suits(value):
                return member.read(value, trail, reading)
        for member in self.members:
            trial = Reading(reading.folder, written=reading.written, templates=False)
            if (result := member.read(value, trail, trial)) is not BAD:
                return result
        return shapes.misfit(self, value, trail, reading)

    def filler(self, template: Template, trail: Trail, folder: Path) -> Callable[[Environment], Any]:
        if isinstance(self.members[0], code_shapes.Unfilled):
            return self.members[0].filler(template, trail, folder)
        assembly = next((member for member in self.members if isinstance(member, code_shapes.Assembly)), None)
        if assembly and (len(self.members) == 1 or not template.whole):
            return assembly.filler(template, trail, folder)
        return super().filler(template, trail, folder)

    def schema(self) -> dict[str, Any]:
        options = [member.schema() for member in self.members]
        return options[0] if len(options) == 1 else {"anyOf": options}


class Variants(Shape):
    """One of several groups, each declared with `tag_field="kind", tag="..."`, as that key says."""

    expected = "a mapping"

    def __init__(self, groups: list[Group]) -> None:
        self.key = str(groups[0].tag_key)
        self.groups = {group.tag: group for group in groups}
        self.choice = shapes.Choice(tuple(self.groups))

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        if not isinstance(value, dict):
            return shapes.misfit(self, value, trail, reading)
        if (tag := self.choice.read(value.get(self.key), (*trail, self.key), reading)) is BAD:
            return BAD
        return self.groups[tag].read({key: part for key, part in value.items() if key != self.key}, trail, reading)

    def suits(self, value: Any) -> bool:
        return isinstance(value, dict)

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [self._schema_of(group) for group in self.groups.values()]}

    def _schema_of(self, group: Group) -> dict[str, Any]:
        schema = group.schema()
        tag = {"enum": [group.tag], "description": " ".join((group.kind.__doc__ or "").split())}
        return schema | {
            "properties": {self.key: tag} | schema["properties"],
            "required": [self.key, *schema["required"]],
        }


class Noted(Shape):
    """A shape whose schema says more, for the forms that are made from it."""

    def __init__(self, inner: Shape, notes: dict[str, Any]) -> None:
        self.inner = inner
        self.notes = notes
        self.expected, self.takes_templates, self.own_names = inner.expected, inner.takes_templates, inner.own_names

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        return self.inner.read(value, trail, reading)

    def filler(self, template: Template, trail: Trail, folder: Path) -> Callable[[Environment], Any]:
        return self.inner.filler(template, trail, folder)

    def suits(self, value: Any) -> bool:
        return self.inner.suits(value)

    def schema(self) -> dict[str, Any]:
        return self.inner.schema() | self.notes


def _within(message: str, trail: Trail) -> str:
    return f"{message} in {name_of(trail)}" if trail else message


@cache
def group_of(kind: type[msgspec.Struct]) -> Group:
    return Group(kind)


def shape_of(annotation: Any) -> Shape:
    """Raises `TypeError` for a type that a setting cannot have."""
    if annotation is Any or annotation is object or annotation == Data:
        return shapes.Anything(loads_tables=annotation != Data)
    kind, *marks = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
    shape = _bare_shape(kind, marks)
    if _mark(marks, Traced):
        return code_shapes.Tracing(shape)
    for mark in marks:
        if isinstance(mark, msgspec.Meta) and mark.extra_json_schema:
            shape = Noted(shape, mark.extra_json_schema)
    form = _mark(marks, TextForm)
    return shapes.Textual(shape, form) if form else shape


def _bare_shape(kind: Any, marks: list[Any]) -> Shape:
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        members = [shape_of(member) for member in arguments if member not in (NoneType, msgspec.UnsetType)]
        if len(members) > 1 and all(isinstance(member, Group) and member.tag for member in members):
            return Variants([member for member in members if isinstance(member, Group)])
        return Either(members, nullable=NoneType in arguments)
    if origin is Literal:
        return shapes.Choice(arguments)
    if origin is list:
        return shapes.ListOf(shape_of(arguments[0] if arguments else Any), _mark(marks, msgspec.Meta))
    if origin is dict:
        return shapes.MappingOf(shape_of(arguments[1] if arguments else Any))
    if _mark(marks, Verbatim):
        return code_shapes.Source()
    if kind in shapes.SCALAR_TYPES:
        return shapes.Scalar(kind, _mark(marks, msgspec.Meta))
    sees = _mark(marks, Sees) or Sees(())
    if isinstance(kind, type) and issubclass(kind, Expression):
        return code_shapes.Formula(kind, sees.names)
    if kind is Template:
        return code_shapes.Unfilled(sees.names)
    if kind is Any and sees.names:
        return code_shapes.UnfilledWithin(sees.names)
    if isinstance(kind, type) and issubclass(kind, Assembled):
        return code_shapes.Assembly(kind)
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return group_of(kind)
    raise TypeError(f"a setting cannot have the type {kind}")


def _mark(marks: list[Any], kind: type[T]) -> T | None:
    return next((mark for mark in marks if isinstance(mark, kind)), None)


@cache
def field_docs(kind: type) -> dict[str, str]:
    """The docstring under each field. Python does not keep them, so they are read from the source."""
    docs: dict[str, str] = {}
    for base in reversed(kind.__mro__):
        with suppress(OSError, TypeError, KeyError):
            docs |= _docs_by_class(inspect.getsource(sys.modules[base.__module__]))[base.__qualname__]
    return docs


@lru_cache(maxsize=256)
def _docs_by_class(source: str) -> dict[str, dict[str, str]]:
    """By qualified name. A module is parsed once, however many nodes inherit from its classes."""
    found: dict[str, dict[str, str]] = {}
    pending: list[tuple[str, ast.AST]] = [("", ast.parse(source))]
    for prefix, node in pending:
        if isinstance(node, ast.ClassDef):
            found.setdefault(prefix + node.name, dict(_documented(node)))
            prefix += f"{node.name}."
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            prefix += f"{node.name}.<locals>."
        pending += [(prefix, part) for part in ast.iter_child_nodes(node) if not isinstance(part, ast.expr)]
    return found


def _documented(definition: ast.ClassDef) -> Iterator[tuple[str, str]]:
    for statement, following in pairwise(definition.body):
        match statement, following:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                yield name, " ".join(text.split())
