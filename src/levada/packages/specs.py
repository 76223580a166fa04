"""What a manifest says of a node, once it has been checked, and how its ports grow."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from levada.data.values import parse_number

Format = Literal["arrow", "json", "text", "bytes"]


class SettingSpec(msgspec.Struct, frozen=True, kw_only=True):
    key: str
    """As flows write it, and as the module sees it."""
    title: str
    description: str = ""
    kind: Literal["integer", "text", "choice", "code", "group"]
    default: Any = None
    minimum: int | None = None
    maximum: int | None = None
    options: tuple[tuple[str, str], ...] = ()
    """Each a value and its description."""
    language: str = ""
    required: bool = False
    """Its text may not be blank."""
    is_table: bool = False
    settings: tuple["SettingSpec", ...] = ()
    count: str | None = None
    """It is a list, and this is the key of the setting beside it that says how long."""


class PortSpec(msgspec.Struct, frozen=True):
    name: str
    format: Format
    required: bool = False
    tags: tuple[str, ...] = ()
    linked_input: int | None = None
    """A position among the inputs."""
    title: str = ""
    description: str = ""
    count: str | None = None
    """The key of the setting that says how many of it there are."""


class NodeSpec(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    description: str
    author: str
    version: str
    module: str
    tags: tuple[str, ...]
    settings: tuple[SettingSpec, ...]
    inputs: tuple[PortSpec, ...]
    outputs: tuple[PortSpec, ...]

    def inputs_for(self, settings: Mapping[str, Any]) -> list[PortSpec]:
        """`settings` may be as they are written: a count that is faulty, or not yet known, is taken as its default."""
        return [grown for port in self.inputs for grown in self._grown(port, settings)]

    def outputs_for(self, settings: Mapping[str, Any]) -> list[PortSpec]:
        """An output that is linked to a managed input is linked to the first of those."""
        sizes = [len(self._grown(port, settings)) for port in self.inputs]
        firsts: dict[int | None, int] = {at: sum(sizes[:at]) for at, size in enumerate(sizes) if size}
        return [
            replace(grown, linked_input=firsts.get(port.linked_input))
            for port in self.outputs
            for grown in self._grown(port, settings)
        ]

    def written_count(self, key: str, settings: Mapping[str, Any]) -> int | None:
        """None if it is faulty, or is left to a template."""
        counter = self._setting(key)
        if key not in settings:
            lists = [settings[each.key] for each in self.settings if each.count == key and each.key in settings]
            if not all(isinstance(each, list | tuple) for each in lists):
                return None
            count: Any = implied_count(counter, [len(each) for each in lists])
        else:
            count = parse_number(settings[key]) if isinstance(settings[key], str) else settings[key]
        return int(count) if count in range(counter.minimum or 0, (counter.maximum or 0) + 1) else None

    def _setting(self, key: str) -> SettingSpec:
        return next(setting for setting in self.settings if setting.key == key)

    def _grown(self, port: PortSpec, settings: Mapping[str, Any]) -> list[PortSpec]:
        if port.count is None:
            return [port]
        count = self.written_count(port.count, settings)
        positions = range(self._setting(port.count).default if count is None else count)
        return [replace(port, name=f"{port.name}{at}", title=f"{port.title} {at}") for at in positions]


def implied_count(counter: SettingSpec, lengths: list[int]) -> int:
    """For a count that is left out, given how long its lists are, of those that are written."""
    return max(*lengths, counter.minimum or 0) if lengths else int(counter.default)
