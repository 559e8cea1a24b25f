"""What every built-in stage declares, so that a pipeline can be checked before any work."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from segtrack.errors import UsageError
from segtrack.io.outputs import Output
from segtrack.pipeline.frame import Frame

Frames = Iterator[Frame]
Stage = Callable[[Frames], Frames]

_PROVIDERS = {
    "labels": "put a segment or a detect stage before it, and after any crop or resize",
    "detections": "give it a box or a point, or put a detect stage before it",
    "targets": "put a track stage before it",
    "outlines": "put a track stage with outline = true, or a cutout stage, before it",
}


def kind_of(class_name: str) -> str:
    """A stage's name in a pipeline file: WriteTracks is write_tracks."""
    return re.sub(r"(?<=.)([A-Z])", r"_\1", class_name).lower()


class BuiltIn:
    """The base of the built-in stages, which are also `Options`: their fields are their keys in a
    pipeline file. By default a stage needs nothing, adds nothing and touches no file.
    """

    __slots__ = ()
    gives: ClassVar[tuple[str, ...]] = ()
    drops: ClassVar[tuple[str, ...]] = ()  # what earlier stages gave, and no longer holds

    @property
    def needs(self) -> tuple[str, ...]:
        """What an earlier stage must provide."""
        return ()

    def provides(self) -> tuple[str, ...]:
        return self.gives

    def refuses(self) -> dict[str, str]:
        """What no earlier stage may provide, with the rest of the message that says why."""
        return {}

    def inputs(self) -> list[Path]:
        return []

    def outputs(self, stem: str) -> list[Output]:
        return []


def check_order(stages: Sequence[Stage]) -> None:
    have: set[str] = set()
    has_own_stage = False
    for number, stage in enumerate(stages, 1):
        if isinstance(stage, type) or not callable(stage):
            raise UsageError(f"stage {number} is {stage!r}: pass a stage object or a function")
        if not isinstance(stage, BuiltIn):
            has_own_stage = True  # it may add anything
            continue
        place = f"stage {number} ({kind_of(type(stage).__name__)})"
        for need in stage.needs:
            if need not in have and not has_own_stage:
                raise UsageError(f"{place} needs {need}: {_PROVIDERS[need]}")
        for provided, reason in stage.refuses().items():
            if provided in have:
                raise UsageError(f"{place} {reason}")
        have = (have - set(stage.drops)) | set(stage.provides())
