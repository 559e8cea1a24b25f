"""The options of cutting an object out."""

from collections.abc import Sequence
from typing import Annotated

from segtrack.options.declaration import Option, Options
from segtrack.options.frames import Series
from segtrack.options.images import ChannelAxis, Colour

Places = Sequence[float | Sequence[float]] | None


class CutoutOptions(Options, frozen=True, kw_only=True):
    box: Annotated[
        Places,
        Option(
            "A box around the object.",
            "It is zero-based (x, y, width, height) in source pixels, or a list of such boxes, "
            "one for each object.",
            metavar="X,Y,W,H",
            repeats=True,
        ),
    ] = None
    points: Annotated[
        Places,
        Option(
            "A point on the object.",
            "It is (x, y) in source pixels, or a list of such points.",
            metavar="X,Y",
            repeats=True,
            flag="point",
        ),
    ] = None
    exclude: Annotated[
        Places,
        Option("A point that is not on it.", "Likewise.", metavar="X,Y", repeats=True),
    ] = None
    color: Colour = "auto"
    channel_axis: ChannelAxis = "auto"


class CutoutKeywords(CutoutOptions, frozen=True, kw_only=True):
    series: Series = None
