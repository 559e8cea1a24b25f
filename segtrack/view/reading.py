"""The file that is viewed, and how the user said to read it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from segtrack.options.frames import Selection
from segtrack.pipeline.inputs import Input


class Reading(NamedTuple):
    opened: Input
    selection: Selection
    channel_axis: int | str = "auto"
    spacing: Sequence[float] | None = None

    @property
    def axes(self) -> dict[str, Any]:
        """As options of the stages that take a still."""
        return {"channel_axis": self.channel_axis, "spacing": self.spacing}
