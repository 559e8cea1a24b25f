"""The options of the stages that write files."""

import math
import os
from collections.abc import Sequence
from typing import Annotated, Any

from segtrack.errors import UsageError, check_numbers, require_positive
from segtrack.options.declaration import Option, Options


def _check_path(name: str, path: Any) -> None:
    if any(character < " " for character in os.fspath(path)):
        raise UsageError(f"{name} {path!r} holds a control character: write / for \\")


class OutputOptions(Options, frozen=True):
    path: Annotated[
        str,
        Option(
            "Where to write. Its suffix picks the format.",
            "It may hold {stem}, the input's name without its suffix.",
            check=_check_path,
        ),
    ]


def _check_ruler(name: str, ruler: Any) -> None:
    *ends, length = check_numbers(name, "x1, y1, x2, y2, length", ruler)
    require_positive("a ruler's length", length)
    if ends[:2] == ends[2:]:
        raise UsageError("a ruler's two points must differ")


class MeasuringOptions(OutputOptions, frozen=True, kw_only=True):
    """How tracks are measured."""

    scale: Annotated[
        float | None,
        Option(
            "Pixels to a unit of length, for all that is measured.",
            "By default lengths are in the source's own unit.",
            check=require_positive,
            metavar="PIXELS",
            when_unset="the file's own",
        ),
    ] = None
    ruler: Annotated[
        Sequence[float] | None,
        Option(
            "In place of the scale: two points in the first frame, and their true distance.",
            check=_check_ruler,
            metavar="X1,Y1,X2,Y2,LENGTH",
        ),
    ] = None
    unit: Annotated[
        str | None, Option("What the scale's or the ruler's unit is called.", metavar="NAME")
    ] = None
    origin: Annotated[
        Sequence[float] | None,
        Option(
            "The point in the first frame that positions count from. With it, y points up.",
            check=lambda name, point: check_numbers("point for the origin", "x, y", point),
            metavar="X,Y",
        ),
    ] = None
    smooth: Annotated[
        bool,
        Option(
            "Smooth positions and all that follows from them, but keep bounces sharp.",
            "The rows are then written once the clip has ended.",
        ),
    ] = False
    stabilize: Annotated[
        bool,
        Option("Measure against the background, so that the camera may move; or in the picture."),
    ] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scale is not None and self.ruler is not None:
            raise UsageError("give a scale or a ruler, not both")
        if self.unit is not None and self.pixels_per_unit is None:
            raise UsageError("unit only names the unit of a scale or a ruler: give one of them too")

    @property
    def pixels_per_unit(self) -> float | None:
        if self.ruler is None:
            return self.scale
        return math.dist(self.ruler[:2], self.ruler[2:4]) / self.ruler[4]
