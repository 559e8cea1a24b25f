"""The file that is viewed, and how the user said to read it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from segtrack.options.frames import Selection
from segtrack.pipeline.inputs import Input


class Reading(NamedTuple):
    opened: Input
    selection: Selection
    channel_axis: int | str = "auto"
    spacing: Sequence[float] | None = None

    @property
    def path(self) -> Path:
        """As it is reached from any folder. A link keeps its own name, since outputs take that."""
        path = self.opened.path
        return path.resolve() if path.is_dir() else path.parent.resolve() / path.name

    @property
    def axes(self) -> dict[str, Any]:
        """As options of the stages that take a still."""
        return {"channel_axis": self.channel_axis, "spacing": self.spacing}
