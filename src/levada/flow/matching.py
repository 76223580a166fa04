"""Which part of a changed document each part of the old one has become."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping
from decimal import Decimal
from difflib import SequenceMatcher
from typing import Any

from levada.data.values import to_json
from levada.data.yaml import Trail
from levada.flow.outline import split_trail
from levada.flow.syntax import FlowKeys
from levada.node.groups import group_of

_STEP_ORDER = ("type", "label", "from", "after", "when", "config")


def same(old: Any, new: Any) -> bool:
    """Whether an editor that was sent `old` as JSON has left it as it was. The order of keys is not looked at."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(same(part, new[key]) for key, part in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(same, old, new))
    if isinstance(old, float) and not math.isfinite(old):
        return isinstance(new, float) and repr(old) == repr(new)
    if {type(old), type(new)} <= {int, float, Decimal}:
        return Decimal(str(old)) == Decimal(str(new))
    return type(old) is type(new) and bool(old == new)


def tidied(document: dict[str, Any]) -> dict[str, Any]:
    """With the keys of the flow and of its steps in their usual order, which says where a new one goes."""

    def graph(keys: Any, order: tuple[str, ...]) -> Any:
        if not isinstance(keys, dict):
            return keys
        keys = {key: keys[key] for key in order if key in keys} | keys
        if isinstance(keys.get("steps"), dict):
            keys["steps"] = {name: graph(step, _STEP_ORDER) for name, step in keys["steps"].items()}
        return keys

    flow: dict[str, Any] = graph(document, tuple(group_of(FlowKeys).fields))
    return flow | ({"on_failure": graph(flow["on_failure"], ())} if "on_failure" in flow else {})


def match_items(old: list[Any], new: list[Any]) -> dict[int, int | None]:
    """The old position of each new one: that of an equal item, else that of the item whose place it takes."""
    before, after = list(map(to_json, old)), list(map(to_json, new))
    if sum(a != b for a, b in zip(before, after, strict=False)) <= 1 and len(old) == len(new):
        return {position: position for position in range(len(new))}
    changes = SequenceMatcher(None, before, after).get_opcodes()
    found = {j + n: i + n for kind, i, end, j, _ in changes if kind == "equal" for n in range(end - i)}
    unused: defaultdict[str, deque[int]] = defaultdict(deque)
    for position in sorted(set(range(len(old))) - set(found.values())):
        unused[before[position]].append(position)
    for position, item in enumerate(after):
        if position not in found and unused[item]:
            found[position] = unused[item].popleft()
    used = set(found.values())
    for _, i, i_end, j, j_end in changes:
        changed = [position for position in range(j, j_end) if position not in found]
        found.update(zip(changed, (position for position in range(i, i_end) if position not in used), strict=False))
    return {position: found.get(position) for position in range(len(new))}


def match_keys(
    old: dict[str, Any], new: dict[str, Any], trail: Trail, renames: Mapping[str, str]
) -> dict[str, str | None]:
    """The old key of each new one, in the order in which they are to be written."""
    found = {key: key for key in new if key in old}
    for key in old if trail[-1:] == ("steps",) else ():
        path, rest = split_trail((*trail, key))
        if path and path in renames and not rest and renames[path] in new:
            if found.get(key) == key:
                del found[key]
            found[renames[path]] = key
    is_data = _is_data(trail)
    gone, come = [key for key in old if key not in found], [key for key in new if key not in found]
    if is_data and len(gone) == len(come) == 1 and same(old[gone[0]], new[come[0]]):
        found[come[0]] = gone[0]
    places = {key: place for place, key in enumerate(old)}
    # JavaScript puts keys that are numbers first, so their order says nothing.
    named = [places[found[key]] for key in new if key in found and not key.isdecimal()]
    if is_data and named != sorted(named):
        return {key: found.get(key) for key in new}
    return {key: found.get(key) for key in _in_old_order(list(new), {key: places[was] for key, was in found.items()})}


def _in_old_order(keys: list[str], places: dict[str, int]) -> list[str]:
    """A new key follows the one that it follows in `keys`."""
    ranks, place = {}, -1
    for position, key in enumerate(keys):
        place = places.get(key, place)
        ranks[key] = place, position
    return sorted(keys, key=ranks.__getitem__)


def _is_data(trail: Trail) -> bool:
    """Here the order of keys may become that of columns or of inputs, so a change of it is meant."""
    _, rest = split_trail(trail)
    return rest[:1] in (("output",), ("from",)) or (rest[:1] == ("config",) and len(rest) > 1)
