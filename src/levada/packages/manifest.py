"""From a manifest's text to its nodes, with every problem found on the way."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from levada.data.yaml import Trail
from levada.node.groups import group_of
from levada.node.reading import Reading
from levada.packages import manifest_syntax as syntax
from levada.packages.manifest_text import ManifestText
from levada.packages.specs import NodeSpec, PortSpec, SettingSpec
from levada.problems import listing, suggest

__all__ = ["NodeSpec", "PortSpec", "SettingSpec", "read_manifest"]

MAX_PORTS = 100
"""That one managed port may grow to."""
MAX_ROWS = 10_000
MAX_VALUES = 1_000_000
"""That padding one managed list may make."""


def read_manifest(text: str, file_name: str) -> dict[str, NodeSpec]:
    """The nodes by id, which is "" if the manifest defines just one. Raises `Invalid`."""
    manifest = ManifestText(text, file_name)
    reading = Reading(Path(), templates=False, noun="key")
    nodes = {}
    for node_id, keys in _read_keys(manifest.value, reading).items():
        trail = ("NodeType", node_id, "V1") if node_id else ("NodeType", "V1")
        nodes[node_id] = _node(keys, trail, reading)
    if reading.faults:
        raise manifest.refusal(reading.faults)
    return nodes


def snake_case(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name))).lower()


def _read_keys(value: Any, reading: Reading) -> dict[str, syntax.NodeKeys]:
    written = value.get("NodeType") if isinstance(value, dict) else None
    written = written if isinstance(written, dict) else {}
    versions = [key for key, part in written.items() if _is_version(key, part)]
    if versions and "V1" not in versions:
        reading.fault(("NodeType", versions[0]), f'is of version "{versions[0]}", but only "V1" is known', on_key=True)
        return {}
    if versions or not written:
        one = reading.read(group_of(syntax.OneNode), value)
        return {} if reading.faults else {"": one.node.v1}
    several = reading.read(group_of(syntax.SeveralNodes), value)
    for node_id in written:
        if not node_id.isidentifier():
            hint = "use letters, digits and _, and start with a letter"
            reading.fault(("NodeType", node_id), f'cannot give a node the id "{node_id}"', hint, on_key=True)
    return {} if reading.faults else {node_id: node.v1 for node_id, node in several.nodes.items()}


def _is_version(key: str, value: Any) -> bool:
    return bool(re.fullmatch(r"[Vv]\d+", key)) and not (isinstance(value, dict) and "V1" in value)


def _node(keys: syntax.NodeKeys, trail: Trail, reading: Reading) -> NodeSpec:
    if "\\" in keys.module or "\0" in keys.module or {"", ".."} & set(keys.module.split("/")):
        reading.fault((*trail, "module"), 'needs "module" to be a path within the package', 'such as "code/node"')
    settings = _settings(keys.settings, (*trail, "settings"), reading, reserved="limits")
    inputs = _ports(keys.inputs, settings, (*trail, "inputs"), reading)
    outputs = _ports(keys.outputs, settings, (*trail, "outputs"), reading)
    for at, port in enumerate(outputs):
        if port.linked_input is not None:
            where = (*trail, "outputs", at, "linked_to_input", "input_index")
            if port.linked_input >= len(inputs):
                hint = f"it has {len(inputs)}, which count from 0"
                reading.fault(where, f'links "{port.title}" to an input that the node does not have', hint)
            elif {port.format, inputs[port.linked_input].format} != {"arrow"}:
                reading.fault(where, f'links "{port.title}" to an input, but only Arrow streams have columns to link')
    return NodeSpec(
        name=keys.name,
        description=keys.description,
        author=keys.author,
        version=keys.version,
        module=keys.module,
        tags=tuple(keys.tags),
        settings=tuple(settings.values()),
        inputs=inputs,
        outputs=outputs,
    )


def _keys_of(entries: Sequence[syntax.Named], trail: Trail, reading: Reading) -> list[str]:
    keys = [snake_case(entry.name) for entry in entries]
    seen = set()
    for at, key in enumerate(keys):
        if not key:
            reading.fault((*trail, at, "name"), "needs a letter or a digit in this name")
        elif key in seen:
            reading.fault((*trail, at, "name"), f'has two names that flows would write as "{key}"', "rename one")
        seen.add(key)
    return keys


def _settings(
    entries: list[syntax.SettingKeys], trail: Trail, reading: Reading, reserved: str | None = None
) -> dict[str, SettingSpec]:
    keys = _keys_of(entries, trail, reading)
    if reserved in keys:
        where = (*trail, keys.index(reserved), "name")
        reading.fault(where, f'has a setting "{reserved}", which every node of a package has already', "rename it")
    found = {key: _setting(key, entries[at], (*trail, at), reading) for at, key in enumerate(keys)}
    for key, entry in zip(keys, entries, strict=True):
        if entry.growth_policy:
            found[key] = replace(found[key], count=snake_case(entry.growth_policy.managed))
    for at, key in enumerate(keys):
        most = min(MAX_ROWS, MAX_VALUES // _size(found[key]))
        _bind_count(entries[at], found, most, (*trail, at), reading)
    return found


def _size(setting: SettingSpec) -> int:
    """How many values one default of it holds."""
    defaults = {each.key: each.default for each in setting.settings if each.kind == "integer"}
    return 1 + sum(_size(each) * max(1, defaults.get(each.count or "", 1)) for each in setting.settings)


def _bind_count(
    entry: syntax.Named, settings: dict[str, SettingSpec], most: int, trail: Trail, reading: Reading
) -> str | None:
    """The key of the count that manages an entry. That setting's range is narrowed to what can be grown."""
    if entry.growth_policy is None:
        return None
    name, where = entry.growth_policy.managed, (*trail, "growth_policy", "Managed")
    counter = settings.get(snake_case(name))
    if counter is None or counter.kind != "integer" or counter.count:
        counters = [each.title for each in settings.values() if each.kind == "integer" and not each.count]
        message = f'has "{entry.name}" managed by "{name}", which is no single IntegerInput at its level'
        reading.fault(where, message, suggest(name, counters, "IntegerInputs there"))
        return None
    if not 0 <= counter.default <= most:
        reading.fault(where, f'needs the default of "{name}" to be from 0 to {most:,}, as it manages "{entry.name}"')
    maximum = most if counter.maximum is None else min(most, counter.maximum)
    settings[counter.key] = replace(counter, minimum=max(0, counter.minimum or 0), maximum=maximum)
    return counter.key


def _setting(key: str, entry: syntax.SettingKeys, trail: Trail, reading: Reading) -> SettingSpec:
    spec = SettingSpec(key=key, title=entry.name, description=entry.description, kind="group")
    if entry.style and entry.setting_type:
        reading.fault((*trail, "style"), f'gives "{entry.name}" a style, which only a group of settings has')
    match entry.setting_type:
        case syntax.IntegerInput() as kind:
            return _integer(spec, kind, (*trail, "setting_type"), reading)
        case syntax.RadioButton() as kind:
            return _choice(spec, kind, (*trail, "setting_type"), reading)
        case syntax.TextInput(default=default, required=required):
            return replace(spec, kind="text", default=default, required=required)
        case syntax.CodeEditor(default=default, required=required, language=language):
            return replace(spec, kind="code", default=default, required=required, language=language)
    inner = tuple(_settings(entry.settings or [], (*trail, "settings"), reading).values())
    if len(inner) == 1 and (only := inner[0]).kind == "group":
        spec = replace(spec, description=spec.description or only.description, is_table=only.is_table)
        inner = only.settings
    return replace(spec, settings=inner, is_table=spec.is_table or entry.style == "Table")


def _integer(spec: SettingSpec, kind: syntax.IntegerInput, trail: Trail, reading: Reading) -> SettingSpec:
    spec = replace(spec, kind="integer", default=kind.default or 0)
    if kind.range is None:
        return spec
    if len(kind.range) != 2 or kind.range[0] > kind.range[1]:
        reading.fault((*trail, "range"), f'needs the range of "{spec.title}" to be [least, most]')
        return spec
    least, most = kind.range
    default = min(max(0, least), most) if kind.default is None else kind.default
    if not least <= default <= most:
        reading.fault((*trail, "default"), f'needs the default of "{spec.title}" to be from {least} to {most}')
    return replace(spec, default=default, minimum=least, maximum=most)


def _choice(spec: SettingSpec, kind: syntax.RadioButton, trail: Trail, reading: Reading) -> SettingSpec:
    options: dict[str, str] = {}
    for at, option in enumerate(kind.options):
        if len(option) != 2:
            reading.fault((*trail, "options", at), "needs each option to be [value, description]")
            return spec
        if option[0] in options:
            reading.fault((*trail, "options", at, 0), f'has the option "{option[0]}" twice')
        options[option[0]] = option[1]
    default = next(iter(options)) if kind.default is None else kind.default
    if default not in options:
        message = f'needs the default of "{spec.title}" to be one of its options'
        reading.fault((*trail, "default"), message, suggest(default, options, "options"))
    return replace(spec, kind="choice", default=default, options=tuple(options.items()))


def _ports(
    entries: Sequence[syntax.PortKeys], settings: dict[str, SettingSpec], trail: Trail, reading: Reading
) -> tuple[PortSpec, ...]:
    main = "in" if trail[-1] == "inputs" else "out"
    ports = []
    for at, (name, entry) in enumerate(zip(_keys_of(entries, trail, reading), entries, strict=True)):
        written = entry.specification.data_format
        if written not in syntax.FORMATS:
            where = (*trail, at, "specification", "data_format")
            reading.fault(where, f'has the unknown data format "{written}"', f"use {listing(list(syntax.FORMATS))}")
        link = entry.linked_to_input if isinstance(entry, syntax.OutputKeys) else None
        port = PortSpec(
            name=main if len(entries) == 1 and not entry.growth_policy else name,
            format=syntax.FORMATS.get(written, "arrow"),
            required=isinstance(entry, syntax.InputKeys) and entry.is_required,
            tags=tuple(entry.tags),
            linked_input=link.input_index if link else None,
            title=entry.name,
            description=entry.description,
            count=_bind_count(entry, settings, MAX_PORTS, (*trail, at), reading),
        )
        ports.append(port)
    _check_port_names(ports, main, trail, reading)
    return tuple(ports)


def _check_port_names(ports: list[PortSpec], main: str, trail: Trail, reading: Reading) -> None:
    managed = {port.name for port in ports if port.count}
    for at, port in enumerate(ports):
        where = (*trail, at, "name")
        if not port.count and port.name == main and at:
            reading.fault(where, f'has a port "{main}" that is not the first', "rename it, or put it first")
        elif not port.count and (main, port.name) == ("out", "error"):
            reading.fault(where, 'has an output "error", which every step has already', "rename it")
        for stem in managed & {port.name[:-cut] for cut in (1, 2) if port.name[-cut:].isdigit()}:
            reading.fault(where, f'has a port "{port.name}", a name that "{stem}" may grow to', "rename one")
