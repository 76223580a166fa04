"""Where the canvas draws a flow's steps. That is kept beside the flow, so that moving a step changes no flow."""

from pathlib import Path
from typing import Annotated, TypedDict

import msgspec

from levada.data.disk import replacing
from levada.flow.load import LAYOUT_SUFFIX, read_flow
from levada.flow.spelling import as_json
from levada.problems import Invalid

_Coordinate = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]


class Position(TypedDict):
    x: _Coordinate
    y: _Coordinate


def layout_file(flow_file: Path) -> Path:
    return flow_file.with_suffix(LAYOUT_SUFFIX)


def read_positions(flow_file: Path) -> dict[str, Position]:
    """There are none if their file is missing or spoilt: the canvas then lays the steps out."""
    try:
        return _whole(msgspec.json.decode(read_flow(layout_file(flow_file)), type=dict[str, Position]))
    except (Invalid, msgspec.DecodeError):
        return {}


def write_positions(flow_file: Path, positions: dict[str, Position]) -> None:
    """Sorted and one step a line, so that git can merge them."""
    if (positions := _whole(positions)) == read_positions(flow_file):
        return
    lines = ",\n".join(f"  {as_json(step, 0)}: {as_json(place, 0)}" for step, place in sorted(positions.items()))
    with replacing(layout_file(flow_file)) as draft:
        draft.write_bytes(f"{{\n{lines}\n}}\n".encode())


def merged(before: dict[str, Position], mine: dict[str, Position], theirs: dict[str, Position]) -> dict[str, Position]:
    """A step that `mine` has moved, added or removed since `before` is as in `mine`, and any other as in `theirs`."""
    return mine | {step: place for step, place in theirs.items() if mine.get(step) == before.get(step)}


def _whole(positions: dict[str, Position]) -> dict[str, Position]:
    return {step: {"x": round(place["x"]), "y": round(place["y"])} for step, place in positions.items()}
