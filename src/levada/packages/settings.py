"""A manifest's settings as `Settings` classes, so that they are read, filled and described as any node's are."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import msgspec
from msgspec import UNSET, Meta

from levada.node import Code, Settings
from levada.node.groups import group_of
from levada.node.reading import Reading, unfit
from levada.packages.specs import NodeSpec, SettingSpec, implied_count

G = TypeVar("G", bound="Grown")
_OF_LIMITS = {"title": "Limits", "description": "What the module may use."}


class Limits(Settings):
    seconds: Annotated[float, Meta(gt=0, le=86_400)] = 30.0
    """The longest that the module may take over one event, such as a batch."""
    memory_mb: Annotated[int, Meta(gt=0, le=4096)] = 512
    """The most memory that a sandboxed module may use."""


class Grown(Settings):
    """A group whose managed lists are as long as their counts say."""

    specs: ClassVar[dict[str, SettingSpec]]
    """By the name of the field."""

    def __post_init__(self) -> None:
        lists: dict[str | None, list[str]] = {}
        for field, spec in self.specs.items():
            lists.setdefault(spec.count, []).append(field)
        for field, spec in self.specs.items():
            if spec.key in lists:
                self._grow(field, lists[spec.key])
        for field, spec in self.specs.items():
            for value in getattr(self, field) if spec.count else [getattr(self, field)]:
                if spec.kind == "code" and not isinstance(value, str):
                    raise ValueError(f'needs "{spec.key}" to be text')
                if spec.required and not value.strip():
                    raise ValueError(f'needs some text for "{spec.key}"')

    def _grow(self, field: str, lists: list[str]) -> None:
        counter = self.specs[field]
        given = {name: getattr(self, name) for name in lists if getattr(self, name) is not UNSET}
        if (count := getattr(self, field)) is UNSET:
            count = min(implied_count(counter, list(map(len, given.values()))), counter.maximum or 0)
            setattr(self, field, count)
        for name in lists:
            spec, rows = self.specs[name], given.get(name, [])
            if len(rows) > count:
                bound = f"may be at most {count}" if count == counter.maximum else f"is {count}"
                raise ValueError(f'has {len(rows)} in "{spec.key}", but "{counter.key}" {bound}')
            setattr(self, name, rows + [_default(spec)] * (count - len(rows)) if len(rows) < count else rows)


def settings_class(name: str, base: type[G], specs: tuple[SettingSpec, ...], with_limits: bool = False) -> type[G]:
    # A key may be any word, even the name of a method, so it is never the name of its field.
    by_field = {f"setting_{at}": spec for at, spec in enumerate(specs)}
    counts = {spec.count for spec in specs}
    annotations = {field: _annotation(spec) for field, spec in by_field.items()}
    namespace: dict[str, Any] = {field: _field(spec, spec.key in counts) for field, spec in by_field.items()}
    if with_limits:
        annotations["limits"] = Annotated[Limits, Meta(extra_json_schema=_OF_LIMITS)]
        namespace["limits"] = msgspec.field(default_factory=Limits)
    namespace |= {"__annotations__": annotations, "__module__": __name__, "specs": by_field}
    made: type[G] = type(base)(name, (base,), namespace)  # type: ignore[misc]
    return made


def checked_settings(spec: NodeSpec, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Complete, and as plain values. No text is taken for a template. Raises `Failure`."""
    reading = Reading(Path(), templates=False)
    read = reading.read(group_of(_class_of(spec.settings, "limits" in settings)), dict(settings))
    if reading.faults:
        raise unfit(reading.faults[0])
    return dict(msgspec.to_builtins(read))


def changed_settings(spec: NodeSpec, settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """As `checked_settings`. A list that is changed alone sets its count, and a lowered count cuts its lists."""
    merged = dict(settings)
    for each in spec.settings:
        if each.count and each.key in changes:
            merged.pop(each.count, None)
        elif each.count and each.key in merged and type(changes.get(each.count)) is int:
            merged[each.key] = merged[each.key][: changes[each.count]]
    return checked_settings(spec, merged | dict(changes))


@cache
def _class_of(specs: tuple[SettingSpec, ...], with_limits: bool = False) -> type[Grown]:
    return settings_class("Group", Grown, specs, with_limits)


def _default(spec: SettingSpec) -> Any:
    return _class_of(spec.settings)() if spec.kind == "group" else spec.default


def _field(spec: SettingSpec, is_count: bool) -> Any:
    if is_count or spec.count:
        return msgspec.field(name=spec.key, default=UNSET)
    return msgspec.field(name=spec.key, default_factory=lambda: _default(spec))


def _annotation(spec: SettingSpec) -> Any:
    kind: Any
    if spec.kind == "choice":
        kind = Literal[tuple(value for value, _ in spec.options)]
    elif spec.kind == "group":
        kind = _class_of(spec.settings)
    else:
        kind = {"integer": int, "text": str, "code": Code}[spec.kind]
    notes = {
        "x-options": [{"value": value, "description": text} for value, text in spec.options],
        "x-language": spec.language,
        "minLength": int(spec.required),
    }
    of_value = {key: note for key, note in notes.items() if note}
    of_value |= {} if spec.default is None else {"default": spec.default}
    kind = Annotated[kind, Meta(ge=spec.minimum, le=spec.maximum, extra_json_schema=of_value)]
    of_whole = {"title": spec.title, "description": spec.description, "x-count": spec.count}
    of_whole["x-style"] = "table" if spec.is_table else None
    shown = Meta(extra_json_schema={key: note for key, note in of_whole.items() if note})
    return Annotated[list[kind] if spec.count else kind, shown]
