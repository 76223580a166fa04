"""A module's changes to its own settings."""

from typing import Any

from levada.data.values import from_json, kind_of
from levada.packages.settings import changed_settings
from levada.packages.specs import NodeSpec
from levada.problems import Failure, listing
from levada.workers import Log

MOST_CHANGES = 1000
"""The events of one step that may change its settings."""


class Changing:
    """`log` is the run's. There is none while a flow is being edited, which is the only time that ports may change."""

    def __init__(self, spec: NodeSpec, settings: dict[str, Any], log: Log | None = None) -> None:
        self.settings = settings
        self._spec = spec
        self._log = log
        self._count = 0

    def apply(self, changes: list[bytes]) -> dict[str, Any] | None:
        """The changes of one event are checked together. Gives the settings, or None if they are as they were."""
        before = self.settings
        try:
            after = changed_settings(self._spec, before, _merged(changes))
        except Failure as failure:
            raise Failure(f"the module's change of settings is refused: {failure.message}", "invalid_config") from None
        if not (keys := [key for key in after if after[key] != before.get(key)]):
            return None
        self._count += 1
        if self._count > MOST_CHANGES:
            message = f"the module changed its settings over {MOST_CHANGES:,} times; keep what varies in its state"
            raise Failure(message, "limit_exceeded")
        if self._log:
            counts = {port.count for port in (*self._spec.inputs, *self._spec.outputs)}
            for key in (key for key in keys if key in counts):
                message = (
                    f'the module set "{key}" to {after[key]}, but ports cannot change in a run; set it in the flow'
                )
                raise Failure(message, "invalid_config")
            self._log(f"The module changed its settings: {listing(keys)}.")
        self.settings = after
        return after


def _merged(changes: list[bytes]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for change in map(from_json, changes):
        if not isinstance(change, dict):
            raise Failure(f"it must be a JSON object, not {kind_of(change)}")
        merged |= change
    if "limits" in merged:
        raise Failure('"limits" are the flow\'s to set')
    return merged
