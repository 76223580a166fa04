"""What readers of local and of remote files share: their settings, and which files are due."""

from collections.abc import Mapping
from typing import Any

from levada.data.formats.options import ReadOptions
from levada.data.formats.registry import written_format
from levada.data.values import as_text, parse_boolean
from levada.node import Context, Node, PositiveInt


class FileSource(Node, ReadOptions):
    """With `incremental`, what a step keeps is the version of each file that it has read, by name."""

    incremental: bool = False
    """Read only the files that are new or have changed since the last successful run. None gives an empty list."""
    max_files: PositiveInt | None = None
    """Read only the first so many files. With `incremental` the rest are left for later runs."""

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        if "{{" in as_text(config.get("incremental")):
            raise ValueError('needs "incremental" to be true or false, not a template')

    @classmethod
    def gives_table(cls, config: Mapping[str, Any]) -> bool:
        if not (found := written_format(config)) or found.is_content:
            return False
        return not found.is_document or bool(config.get("record_element")) or _is_set(config, "as_table")

    @classmethod
    def keeps_state(cls, config: Mapping[str, Any]) -> bool:
        return _is_set(config, "incremental")

    def due(self, versions: Mapping[str, object], context: Context) -> list[str]:
        """The names to read in this run, given the version of each file that is there."""
        seen = (context.kept or {}) if self.incremental else {}
        due = [name for name, version in versions.items() if seen.get(name) != version]
        if self.max_files and len(due) > self.max_files:
            context.log(f'"max_files" leaves {len(due) - self.max_files:,} of {len(due):,} files unread')
        return due[: self.max_files]


def _is_set(config: Mapping[str, Any], name: str) -> bool:
    return bool(parse_boolean(as_text(config.get(name))))
