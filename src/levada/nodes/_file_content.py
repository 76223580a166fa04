"""What writers of local and of remote files share: how a step's inputs become a file's content."""

from collections.abc import Iterable

from levada.data.formats.options import Sheets
from levada.data.formats.registry import Format
from levada.node import Data, Failure, Inputs, as_rows

MANIFEST = ".levada-files"
"""In a folder of partitions, lists the files that are ours. No other is ever removed."""


def check_suited(found: Format, has_named_inputs: bool, is_partitioned: bool) -> None:
    kind = f"a {found.extensions[0]} file"
    if has_named_inputs and (is_partitioned or not found.has_sheets):
        what = "partitions" if is_partitioned else kind
        advice = 'only XLSX has sheets, so name one step under "from", or join them with a merge step'
        raise Failure(f"cannot write named inputs to {what}; {advice}", "invalid_config")
    if is_partitioned and found.is_content:
        raise Failure(f'cannot have "partition_by" for {kind}, which has no columns', "invalid_config")


def content_of(inputs: Inputs, found: Format, is_partitioned: bool) -> Data:
    is_named = list(inputs) != ["in"]
    check_suited(found, is_named, is_partitioned)
    if is_named:
        return Sheets({name: as_rows(rows, f'the input "{name}"') for name, rows in inputs.items()})
    return as_rows(inputs["in"]) if found.needs_rows or is_partitioned else inputs["in"]


def check_no_rivals(folder: object, others: Iterable[str], new: set[str], has_manifest: bool) -> None:
    """Refuse a folder that holds another's partitions, which would be overwritten, or read as part of ours."""
    columns = tuple({name.partition("=")[0] + "=" for name in new})
    rivals = {name for name in others if name.startswith(columns)}
    if clash := rivals & new if has_manifest else rivals:
        message = f'cannot write {folder}: it holds "{min(clash)}", which Levada did not write'
        raise Failure(f"{message}; move that away, or write to another folder", "invalid_config")
