"""From steps and `>>` to what a flow file would say."""

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from keyword import iskeyword
from pathlib import PurePath
from typing import Any

from levada.chaining import Chain, Line, Part, Port, Step
from levada.data.yaml import Trail
from levada.flow.catalog import Catalog
from levada.flow.names import RESERVED
from levada.node import Node, Settings
from levada.problems import Failure, Invalid, Problem
from levada.sdk.steps import as_step, settings_of

_HOLD_STEPS = ("steps", "output", "after")


@dataclass(eq=False)
class _Member:
    """A step, and how this flow wires it."""

    step: Step
    id: str = ""
    feeds: dict["_Outlet", None] = field(default_factory=dict)
    named_feeds: dict[str, "_Outlet"] = field(default_factory=dict)
    after: list["_Outlet"] = field(default_factory=list)
    handles_failure: bool = False


_Outlet = tuple[_Member, str] | str
"""A step's port, or text as `from` takes it."""


class Builder:
    """The steps of one graph. Those that an outer graph has are left to that one."""

    def __init__(self, line: Line, catalog: Catalog, outer: "Builder | None" = None) -> None:
        self.lines: dict[Trail, Line] = outer.lines if outer else {(): line}
        self._line = line
        self._catalog = catalog
        self._known: ChainMap[int, _Member] = outer._known.new_child() if outer else ChainMap()
        """By the identity of what users hold."""
        self._with_options: ChainMap[int, _Member] = outer._with_options.new_child() if outer else ChainMap()
        """By the identity of each step that one was made from."""
        self._ids: ChainMap[str, None] = outer._ids.new_child() if outer else ChainMap(dict.fromkeys(RESERVED))
        self._numbers: ChainMap[str, int] = outer._numbers.new_child() if outer else ChainMap()
        """For each word that ids are made from, the last number that it was given."""
        self._members: list[_Member] = []

    def graph(self, parts: Sequence[Part], output: Any, trail: Trail = (), start: str = "trigger") -> dict[str, Any]:
        """The keys `steps` and `output`. `start` feeds first steps, and an `output` of `...` is the last step's."""
        ends = [self._link(part, [], self._line) for part in parts]
        for part in parts:
            if isinstance(part, str):
                _refuse(f'"{part}" is no step; to read a flow file, call levada.load', self._line)
        self._find_steps_in(output)
        for member in self._members:
            keys = member.step.keys
            member.after = self._link(keys.get("after", []), [], member.step.line)
            self._find_steps_in([member.step.config, keys.get("when")])
        self._refuse_originals()
        self._give_ids()
        steps = {member.id: self._keys(member, (*trail, "steps", member.id), start) for member in self._members}
        return {"steps": steps, "output": self._last_output(ends) if output is ... else self.value(output, True)}

    def value(self, given: Any, is_output: bool = False) -> Any:
        """As a file would write it. A step stands for its output, and in `output` so does whatever is used as one."""
        if is_output and id(given) in self._known:
            return _template(self._known[id(given)], "out")
        if isinstance(given, Step | Port):
            step, port = (given, "out") if isinstance(given, Step) else (given.step, given.name)
            return _template(self._known.get(id(step)) or _refuse(f"{step!r} is not in the flow", step.line), port)
        if isinstance(given, Settings | Mapping):
            entries = settings_of(given) if isinstance(given, Settings) else given
            return {key: self.value(part, is_output) for key, part in entries.items()}
        if isinstance(given, list | tuple):
            return [self.value(part, is_output) for part in given]
        if isinstance(given, timedelta):
            return given.total_seconds()
        return str(given) if isinstance(given, PurePath) else given

    def _find_steps_in(self, given: Any) -> None:
        if isinstance(given, Step | Port):
            self._link(given, [], self._line)
        elif isinstance(given, Mapping | list | tuple):
            for part in given.values() if isinstance(given, Mapping) else given:
                self._find_steps_in(part)

    def _link(self, part: Part, sources: list[_Outlet] | dict[str, _Outlet], line: Line) -> list[_Outlet]:
        """Feed the starts of a part from `sources`, and give its ends."""
        if isinstance(part, Chain):
            return self._link_chain(part, sources)
        if isinstance(part, str | Mapping):
            if sources or not isinstance(part, str):
                _refuse("text and mappings can only start a chain: they say what feeds the step after >>", line)
            return [str(part)]
        if isinstance(part, Sequence):
            return [end for each in part for end in self._link(each, sources, line)]
        member = self._member(part.step if isinstance(part, Port) else part, line)
        if sources:
            self._feed(member, sources, line)
        return [(member, part.name if isinstance(part, Port) else "out")]

    def _link_chain(self, chain: Chain, sources: list[_Outlet] | dict[str, _Outlet]) -> list[_Outlet]:
        links = [chain]
        while isinstance(links[-1].source, Chain):
            links.append(links[-1].source)
        first = links[-1]
        if isinstance(first.source, Mapping):
            sources = {name: self._only_end(part, sources, first.line) for name, part in first.source.items()}
        else:
            sources = self._link(first.source, sources, first.line)
        for link in reversed(links):
            if not sources:
                _refuse("the list before >> is empty, so nothing would feed the step after it", link.line)
            sources = ends = self._link(link.target, sources, link.line)
        return ends

    def _only_end(self, part: Part, sources: list[_Outlet] | dict[str, _Outlet], line: Line) -> _Outlet:
        ends = self._link(part, sources, line)
        return ends[0] if len(ends) == 1 else _refuse("a named input takes one step; join several with merge", line)

    def _member(self, given: Any, line: Line) -> _Member:
        if id(given) not in self._known:
            self._known[id(given)] = _Member(as_step(given, line))
            self._members.append(self._known[id(given)])
        return self._known[id(given)]

    def _feed(self, member: _Member, sources: list[_Outlet] | dict[str, _Outlet], line: Line) -> None:
        if member.id:
            _refuse(f'step "{member.id}" is outside these steps, so none of them can feed it', line)
        outlets = list(sources.values()) if isinstance(sources, dict) else sources
        if isinstance(sources, dict):
            for name, outlet in sources.items():
                if member.named_feeds.setdefault(name, outlet) != outlet:
                    _refuse(f'the input "{name}" of {member.step!r} is fed twice', line)
        else:
            member.feeds |= dict.fromkeys(sources)
        if member.named_feeds and len(member.feeds) + ("in" in member.named_feeds) > 1:
            _refuse(f"{member.step!r} has named inputs, so it takes only one without a name", line)
        is_only_source = len(member.feeds) + len(member.named_feeds) == len(outlets)
        member.handles_failure = (is_only_source or member.handles_failure) and all(map(_is_failure, outlets))

    def _refuse_originals(self) -> None:
        """The one without the options would run as a further step, which is seldom what was meant."""
        for member in self._members:
            self._with_options.update(dict.fromkeys(map(id, member.step.originals), member))
        for identity in (*self._with_options.maps[0], *self._known.maps[0]):
            if identity in self._known and identity in self._with_options:
                step = self._with_options[identity].step
                message = f"{step!r} is in the flow both with and without its options"
                _refuse(f"{message}; use what .options(...) gives everywhere, or step(...) for a second one", step.line)

    def _give_ids(self) -> None:
        chosen: set[str] = set()
        for member in self._members:
            if member.step.id:
                if member.step.id in chosen:
                    _refuse(f'two steps have the id "{member.step.id}"', member.step.line)
                member.id = member.step.id
                chosen.add(member.id)
        self._ids.update(dict.fromkeys(chosen))
        for member in self._members:
            if not member.id:
                member.id = self._free_id(re.sub(r"\W+", "_", member.step.called).strip("_") or "step")

    def _free_id(self, word: str) -> str:
        for number in count(self._numbers.get(word, 1)):
            if (name := f"{word}_{number}" if number > 1 else word) not in self._ids:
                break
        self._ids[name], self._numbers[word] = None, number
        return name

    def _keys(self, member: _Member, trail: Trail, start: str) -> dict[str, Any]:
        step = member.step
        self.lines[trail] = step.line
        config = self.value(step.config)
        keys = {"type": step.type, "config": config}
        keys |= {key: self.value(value) for key, value in step.keys.items() if key not in _HOLD_STEPS}
        if isinstance(step.keys.get("when"), Step | Port):
            keys["when"] = keys["when"].strip("{ }")
        node = self._node(step.type)
        feeds = list(map(_text, member.feeds))
        if member.named_feeds:
            keys["from"] = dict(zip(["in"], feeds, strict=False))
            keys["from"] |= {name: _text(outlet) for name, outlet in member.named_feeds.items()}
        elif feeds:
            keys["from"] = feeds if len(feeds) > 1 else feeds[0]
        elif node and _takes_input(node, config, member):
            keys["from"] = start
        if member.after:
            keys["after"] = list(map(_text, member.after))
        if "steps" in step.keys:
            item = ((node and node.body_names(config)) or ("item",))[0]
            body = Builder(step.line, self._catalog, self)
            keys |= body.graph([step.keys["steps"]], step.keys.get("output", ...), trail, item)
        elif "output" in step.keys:
            keys["output"] = None
        return keys

    def _node(self, type: str) -> type[Node] | None:
        try:
            return self._catalog.find(type)
        except Failure:
            return None

    def _last_output(self, ends_of_parts: list[list[_Outlet]]) -> str | None:
        for ends in reversed(ends_of_parts):
            if outlets := [end for end in ends if not isinstance(end, str) and not _is_failure(end)]:
                member, port = outlets[0]
                node = self._node(member.step.type)
                is_stream = node and node.declaration.streams in ("gives", "passes")
                return None if is_stream or len(set(outlets)) > 1 else _template(member, port)
        return None


def _takes_input(node: type[Node], config: dict[str, Any], member: _Member) -> bool:
    """Whether a step that nothing feeds is to get the graph's own input."""
    main = node.declaration.signature.inputs.get("in")
    if main is None or main.required:
        return main is not None
    if member.after or node.gives_table(config):
        return False
    try:
        node.check_step(config, 1, "steps" in member.step.keys)
    except Exception:
        return False
    return True


def _is_failure(outlet: _Outlet) -> bool:
    return not isinstance(outlet, str) and (outlet[1] == "error" or outlet[0].handles_failure)


def _text(outlet: _Outlet) -> str:
    return outlet if isinstance(outlet, str) else f"{outlet[0].id}.{outlet[1]}".removesuffix(".out")


def _template(member: _Member, port: str) -> str:
    is_plain = port == "out" and member.id.isidentifier() and not iskeyword(member.id)
    return f"{{{{ {member.id} }}}}" if is_plain else f"{{{{ ports[{member.id!r}][{port!r}] }}}}"


def _refuse(message: str, line: Line) -> Any:
    raise Invalid([Problem(message=message, file=line.file, line=line.number)])
