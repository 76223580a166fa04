"""A package's node as a `Node` class, which is like any other to the checker, the engine and the catalog."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec

from levada.data.values import to_json
from levada.node import Context, Data, Inputs, Node
from levada.node.declaration import Declaration
from levada.node.groups import group_of
from levada.node.reading import SECRET_PREFIX, Fault, Pending, Reading
from levada.packages.package import Package
from levada.packages.settings import Grown, checked_settings, settings_class
from levada.packages.specs import NodeSpec, PortSpec, SettingSpec
from levada.problems import listing, suggest

if TYPE_CHECKING:
    import pyarrow as pa

_TAKES = {"arrow": "rows", "json": "a value", "text": "text", "bytes": "bytes"}
_declared: dict[tuple[str, str, str, Path], type["PackageNode"]] = {}


def declare(package: Package, node_id: str) -> type["PackageNode"]:
    """It is not among the declared nodes, since two versions of a package may be in use at once."""
    key = package.name, package.digest, node_id, package.cache
    if key not in _declared:
        spec = package.nodes[node_id]
        name = f"{package.name}.{node_id}" if node_id else package.name
        node = settings_class(name, PackageNode, spec.settings, with_limits=True)
        node.package, node.node_id, node.spec = package, node_id, spec
        node.__doc__ = spec.description or spec.name
        node.ports = {port.name: port.description or port.title for port in spec.outputs_for({})}
        is_trusted = package.module_of(spec)[0] == "python"
        node.declaration = Declaration(node, name, "write" if is_trusted else "pure", "packages")
        _declared.setdefault(key, node)
    return _declared[key]


class PackageNode(Node, Grown):
    package: ClassVar[Package]
    node_id: ClassVar[str]
    spec: ClassVar[NodeSpec]

    def run(self, context: Context, inputs: Inputs | None = None) -> Data:
        from levada.packages import running

        settings = msgspec.to_builtins(self)
        given = _by_port(self.spec.inputs_for(settings), inputs or {}, bool(inputs and inputs.listed))
        outputs = running.run_step(self.package, self.node_id, settings, given, context)
        names = self.port_names(settings)
        if not names:
            # So that the steps which come after it are not skipped.
            return None
        if names[0] in outputs:
            outputs["out"] = outputs[names[0]]
        return outputs

    @classmethod
    def port_names(cls, config: Mapping[str, Any]) -> list[str]:
        return [port.name for port in cls.spec.outputs_for(config)]

    @classmethod
    def input_names(cls, config: Mapping[str, Any]) -> list[str]:
        return [port.name for port in cls.spec.inputs_for(config)]

    @classmethod
    def cluster_work(cls, config: Mapping[str, Any]) -> str | None:
        return "it runs a package's module"

    @classmethod
    def gives_table(cls, config: Mapping[str, Any]) -> bool:
        return not cls.spec.inputs_for(config) and any(port.format == "arrow" for port in cls.spec.outputs_for(config))

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        for port in (*cls.spec.inputs, *cls.spec.outputs):
            if port.count and cls.spec.written_count(port.count, config) is None:
                raise ValueError(f'needs "{port.count}" written as a number, since it sets how many ports there are')

    @classmethod
    def input_faults(cls, config: Mapping[str, Any], source: str | list[str] | dict[str, str] | None) -> list[Fault]:
        if any(port.count and cls.spec.written_count(port.count, config) is None for port in cls.spec.inputs):
            return []
        ports, names = cls.spec.inputs_for(config), cls.input_names(config)
        if isinstance(source, list) and len(source) > len(names):
            hint = next((f'raise its setting "{port.count}"' for port in cls.spec.inputs if port.count), None)
            return [Fault((len(names),), f"has {len(source)} in from, but takes only {len(names)}", hint)]
        given = (
            names[: len(source)] if isinstance(source, list) else ["in"] if isinstance(source, str) else source or ()
        )
        for name in given:
            if name not in (*names, "in"):
                return [Fault((name,), f'has no input "{name}"', suggest(name, names, "inputs"), on_key=True)]
        fed = [names[0] if name == "in" and names else name for name in given]
        if len(set(fed)) < len(fed):
            return [Fault(("in",), f'feeds "{names[0]}" twice, since "in" is its first input', on_key=True)]
        missing = [port.name for port in ports if port.required and port.name not in fed]
        if missing == ["in"]:
            return [Fault((), "needs an input", "name a step, or trigger, under from")]
        hint = f"under from, give a list in the order {listing(names)}, or a mapping with those keys"
        return [Fault((), f'needs the input "{name}"', hint) for name in missing[:1]]

    @classmethod
    def reconfigure(cls, config: Mapping[str, Any], columns: Mapping[str, "pa.Schema"]) -> dict[str, Any]:
        """Templates are not filled: the module sees them as text, or a default where text does not fit."""
        from levada.packages import running

        known = {key: value for key, value in config.items() if not cls._awaits_run(key, value)}
        before = checked_settings(cls.spec, {"limits": {}} | known)
        given = _by_port(cls.spec.inputs_for(before), columns, listed=False)
        after = running.reconfigure(cls.package, cls.node_id, dict(before), given)
        own = set(_texts(config))
        return dict(config) | {
            setting.key: _as_written(setting, after[setting.key], own)
            for setting in cls.spec.settings
            if after[setting.key] != before[setting.key]
        }

    @classmethod
    def _awaits_run(cls, key: str, value: Any) -> bool:
        """Whether a setting has templates, and is faulty until they are filled."""
        if key not in (fields := group_of(cls).fields):
            return False
        unfilled = Reading(Path(), templates=False)
        unfilled.read(fields[key][1], value)
        return bool(unfilled.faults) and type(Reading(Path()).read(fields[key][1], value)) is Pending

    @classmethod
    def catalog_notes(cls) -> dict[str, Any]:
        spec = cls.spec
        inputs = [{"name": p.name, "takes": _TAKES[p.format], "required": p.required} for p in spec.inputs_for({})]
        notes = {"title": spec.name, "author": spec.author, "version": spec.version, "tags": list(spec.tags)}
        return notes | {"inputs": inputs, "reconfigures": True}


def _by_port(ports: list[PortSpec], given: Mapping[str, Any], listed: bool) -> dict[str, Any]:
    """A list feeds the inputs in order, and `in` is the first. Null leaves an optional input unwired."""
    fed = dict(zip((port.name for port in ports), given.values(), strict=False)) if listed else dict(given)
    if ports and "in" in fed:
        fed[ports[0].name] = fed.pop("in")
    wired = [port for port in ports if port.name in fed]
    return {p.name: fed[p.name] for p in wired if fed[p.name] is not None or p.required or p.format == "json"}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(part)


def _as_written(setting: SettingSpec, value: Any, own: set[str]) -> Any:
    """Text from a module, such as a column's name, must not become a template or a secret once it is in a flow."""
    if isinstance(value, list):
        return [_as_written(setting, each, own) for each in value]
    if setting.kind == "group":
        return {each.key: _as_written(each, value[each.key], own) for each in setting.settings}
    if setting.kind in ("integer", "code") or value in own:
        return value
    if value.startswith(SECRET_PREFIX) and "{{" not in value:
        return f"{{{{ {to_json(value)} }}}}"
    return value.replace("{{", "\\{{")
