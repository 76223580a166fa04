"""Opening, saving and making the flow files of the served folder."""

import os
import threading
from hashlib import blake2b
from pathlib import Path
from typing import Annotated, Any, TypedDict

import msgspec

from levada.data.disk import disk_failure, draft_folder, replacing, sync
from levada.flow.finding import has_flow_keys
from levada.flow.load import MAX_FILE_BYTES, SUFFIXES, examine, parse, read_flow, split_python
from levada.flow.model import CheckedFlow
from levada.flow.outline import Outline, outline, placed
from levada.flow.positions import Position, layout_file, merged, read_positions, write_positions
from levada.problems import Invalid
from levada.server.drafts import file_of, for_editor, from_editor, served_from, shown
from levada.server.library import Library
from levada.server.replies import Refusal

IN_PYTHON = "This flow is written in Python, and is edited in its file."
OF_A_RUN = "This is the flow as the run has it."

_saving = threading.Lock()


class FlowFile(TypedDict):
    file: str
    name: Annotated[str | None, msgspec.Meta(description="What it is served as; null if it is not.")]
    version: Annotated[str, msgspec.Meta(description="Of the text.")]
    text: str
    document: Annotated[dict[str, Any] | None, msgspec.Meta(description="Null if the text cannot be parsed.")]
    positions: dict[str, Position]
    outline: Outline
    read_only: Annotated[str | None, msgspec.Meta(description="Why it cannot be edited here.")]


class Saving(msgspec.Struct, forbid_unknown_fields=True):
    version: Annotated[str, msgspec.Meta(description="That of the text which the document was made from.")]
    document: dict[str, Any]
    positions: Annotated[dict[str, Position] | None, msgspec.Meta(description="Null leaves them as they are.")] = None
    positions_before: Annotated[
        dict[str, Position] | None,
        msgspec.Meta(description="Those that `positions` was made from. With them, only what differs is changed."),
    ] = None
    renames: Annotated[dict[str, str], msgspec.Meta(description="New ids of steps, by their saved paths.")] = {}

    def __post_init__(self) -> None:
        self.document = {key: from_editor(part) for key, part in self.document.items()}


def opened(library: Library, path: Path) -> FlowFile:
    """As it is on the disk. A Python file is never run for this: its flow is the one that is served."""
    text, served = read_flow(path, verbatim=True), served_from(library, path)
    refusals = library.problems.get(shown(library, path), [])
    if split_python(path):
        file = _described(library, path, text, served, outline(served))
        file["outline"]["problems"] += map(placed, refusals)
        return file | {"read_only": IN_PYTHON}
    flow, report = examine(_plain(text), path)
    file = _described(library, path, text, flow, outline(flow, report))
    if not report.problems:
        # Such as a name that another flow has. Those with lines are of a text that has since been mended.
        file["outline"]["problems"] += [placed(problem) for problem in refusals if not problem.line]
    return file | {"read_only": _why_read_only(library, path, text, flow)}


def as_run(library: Library, flow: CheckedFlow) -> FlowFile:
    path = file_of(flow)
    if split_python(path):
        return _described(library, path, flow.text.rpartition("\n")[0], flow, outline(flow)) | {"read_only": OF_A_RUN}
    return _described(library, path, flow.text, flow, outline(flow)) | {"read_only": OF_A_RUN}


def _described(library: Library, path: Path, text: str, flow: CheckedFlow | None, outline: Outline) -> FlowFile:
    served = served_from(library, path)
    return {
        "file": shown(library, path),
        "name": served.name if served else None,
        "version": _version(text),
        "text": _plain(text),
        "document": _as_json(flow.written) if flow else None,
        "positions": read_positions(path),
        "outline": outline,
        "read_only": None,
    }


def _as_json(value: Any) -> Any:
    """A Python flow may hold any object. A function or a class is shown by its name, the rest by their types."""
    if isinstance(value, dict):
        return {str(key): _as_json(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(part) for part in value]
    if isinstance(value, float):
        return for_editor(value)
    try:
        msgspec.json.encode(value)
    except (TypeError, ValueError, RecursionError):
        return str(value) if isinstance(value, Path) else getattr(value, "__name__", type(value).__name__)
    return value


def _why_read_only(library: Library, path: Path, text: str, flow: CheckedFlow | None) -> str | None:
    if flow is None:
        return "The file cannot be read as a flow. Mend it in a text editor."
    if duplicates := parse(_plain(text), path).duplicates:
        return f"On line {duplicates[0].span.line + 1}, {duplicates[0].message}. Mend it in a text editor."
    if not path.resolve().is_relative_to(library.folder.resolve()):
        return "The file is a link to one outside the served folder."
    if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
        return "The server may not write to this file or its folder."
    return None


def save(library: Library, path: Path, saving: Saving) -> FlowFile:
    from levada.flow.rewriting import rewrite

    with _saving:
        before = opened(library, path)
        text = _read_at(path, saving.version)
        if before["read_only"]:
            raise Refusal(409, before["read_only"], "read_only")
        if not has_flow_keys(saving.document):
            raise Invalid('the document would not be taken for a flow: it needs "steps", each with a "type"')
        if saving.positions is not None and layout_file(path).is_symlink():
            raise Invalid(f"{layout_file(path).name} is a link, and is not written through; remove it")
        content = rewrite(text, saving.document, saving.renames, is_json=path.suffix == ".json").encode()
        if len(content) > MAX_FILE_BYTES:
            raise Invalid(f"the flow is too large for a flow file: the limit is {MAX_FILE_BYTES:,} bytes")
        try:
            if content != text.encode():
                with replacing(path) as draft:
                    draft.write_bytes(content)
                    sync(draft)
                    # Text editors take no lock, so the last look is as late as it can be.
                    _read_at(path, saving.version)
            if saving.positions is not None:
                now = read_positions(path)
                known = now if saving.positions_before is None else saving.positions_before
                write_positions(path, merged(known, saving.positions, now))
        except OSError as error:
            raise disk_failure(error, "write", path) from None
        library.take(path)
        return opened(library, path)


def create(library: Library, name: str, text: str) -> FlowFile:
    path = library.folder / f"{name}.yaml"
    taken = Refusal(409, f'there is already a flow or a file called "{name}"; choose another name', "conflict")
    with _saving:
        if name in library.flows or any(os.path.lexists(path.with_suffix(suffix)) for suffix in SUFFIXES):
            raise taken
        try:
            with draft_folder(path) as folder:
                (draft := folder / path.name).write_bytes(text.encode())
                sync(draft)
                os.link(draft, path)
            sync(path.parent)
        except FileExistsError:
            raise taken from None
        except OSError as error:
            raise disk_failure(error, "write", path) from None
        library.take(path)
        return opened(library, path)


def _read_at(path: Path, version: str) -> str:
    text = read_flow(path, verbatim=True)
    if _version(text) != version:
        raise Refusal(409, f"{path.name} has changed on the disk since it was opened; nothing was saved", "conflict")
    return text


def _version(text: str) -> str:
    return blake2b(text.encode(), digest_size=8).hexdigest()


def _plain(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")
