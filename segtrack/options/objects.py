"""The options of object detection."""

from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Annotated, Any

from segtrack import defaults
from segtrack.errors import UsageError, require_count, require_positive
from segtrack.options.declaration import Option, Options
from segtrack.options.frames import Series
from segtrack.options.images import (
    COLOUR_ORDERS,
    ChannelAxis,
    FilterOptions,
    Mask,
    Spacing,
    Threads,
    TileSize,
    check_share,
)


def _check_diameter(name: str, value: Any) -> None:
    least, most = defaults.DIAMETERS
    if not (isinstance(value, Real) and least <= float(value) <= most):
        raise UsageError(f"{name} must be from {least} to {most} pixels, not {value!r}")


def _check_band(name: str, value: Any) -> None:
    if not isinstance(value, str):
        require_count(name, value)


def _check_number(name: str, value: Any) -> None:
    if not isinstance(value, Real) or value != value:
        raise UsageError(f"{name} must be a number, not {value!r}")


def _check_colour(name: str, value: Any) -> None:
    if isinstance(value, str) and value in COLOUR_ORDERS:
        return
    if isinstance(value, str) or not hasattr(value, "__len__"):
        raise UsageError(
            f"{name} must have a value for each band, such as 200,30,30, or be one of "
            f"{', '.join(COLOUR_ORDERS)}, not {value!r}"
        )
    for one in value:
        _check_number(f"each value of {name}", one)


class DetectOptions(Options, frozen=True, kw_only=True):
    diameter: Annotated[
        float | None,
        Option(
            "How wide the usual object is, in pixels.",
            "They are pixels of the finest axis. It need be right only to about a third, and None "
            "estimates it.",
            check=_check_diameter,
            when_unset="estimated",
        ),
    ] = None
    band: Annotated[
        int | str | None,
        Option(
            "The band to detect in: its number from 1, or its name.",
            "All bands are still measured. None detects in them all.",
            check=_check_band,
            metavar="N|NAME",
            when_unset="all",
        ),
    ] = None
    min_score: Annotated[
        float, Option("Leave out objects that are less sure than this.", check=check_share)
    ] = defaults.MIN_SCORE
    min_size: Annotated[
        int | None,
        Option(
            "The least size, in pixels or voxels.",
            f"By default there is none; but among regions it is {defaults.MIN_SIZE}, and among "
            "moving things a fifth of their usual size.",
            check=partial(require_count, least=0),
        ),
    ] = None
    max_size: Annotated[int | None, Option("The greatest size, in pixels or voxels.")] = None
    min_brightness: Annotated[
        float | None,
        Option(
            "The least mean brightness, in the image's own values.",
            "It is that of `band`, or else the mean over the bands.",
            check=_check_number,
        ),
    ] = None
    max_brightness: Annotated[
        float | None, Option("The greatest mean brightness.", check=_check_number)
    ] = None
    color: Annotated[
        str | Sequence[float] | None,
        Option(
            "Keep only objects of this mean colour: a value for each band.",
            'Or, as for `segment`, a word that says how to read the channels, such as "bgr".',
            check=_check_colour,
            metavar="R,G,B",
        ),
    ] = None
    color_tolerance: Annotated[
        float,
        Option(
            "How far from that colour a mean may be, in the same values.", check=require_positive
        ),
    ] = 60.0
    exclude: Annotated[
        Sequence[float | Sequence[float]] | None,
        Option(
            "Leave out the object under this point.",
            "It is (x, y) in source pixels, and (x, y, slice) in a volume, all counted from 0; or "
            "a list of such points.",
            metavar="X,Y[,Z]",
            repeats=True,
        ),
    ] = None
    channel_axis: ChannelAxis = "auto"
    spacing: Spacing = None
    tile_size: TileSize = None
    threads: Threads = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_size is not None:
            require_count("max_size", self.max_size, least=self.min_size or 1)
        least, most = self.min_brightness, self.max_brightness
        if least is not None and most is not None and most < least:
            raise UsageError(f"max_brightness ({most:g}) is below min_brightness ({least:g})")

    @property
    def wanted_colour(self) -> Sequence[float] | None:
        return None if isinstance(self.color, str) else self.color

    @property
    def reading(self) -> FilterOptions:
        """Those that say what the image's axes and channels are."""
        order = self.color if isinstance(self.color, str) else "auto"
        return FilterOptions(color=order, channel_axis=self.channel_axis, spacing=self.spacing)


class DetectKeywords(DetectOptions, frozen=True, kw_only=True):
    mask: Mask = None
    series: Series = None
