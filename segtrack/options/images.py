"""The options of the mean shift filter and of segmentation."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral, Real
from typing import Annotated, Any

from segtrack import defaults
from segtrack.errors import UsageError, require_count, require_positive, require_threads
from segtrack.options.declaration import Option, Options
from segtrack.options.frames import Series

COLOUR_ORDERS = ("auto", "rgb", "bgr", "bands")


def _check_each_positive(name: str, values: Any) -> None:
    import numpy as np

    for value in np.ravel(values).tolist() or [()]:
        require_positive(name, value)


def _check_max_iter(name: str, value: Any) -> None:
    require_count(name, value)
    if value > defaults.MAX_ITER:
        raise UsageError(f"{name} is limited to {defaults.MAX_ITER}, not {value}")


def _check_axis(name: str, value: Any) -> None:
    if not isinstance(value, Integral) and value not in ("auto", "none", None):
        raise UsageError(f"{name} must be an axis number, None or 'auto', not {value!r}")


def check_share(name: str, value: Any) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise UsageError(f"{name} must be a number from 0 to 1, not {value!r}")


Threads = Annotated[
    int | None,
    Option(
        "Threads to use.",
        "By default, every core that the process may use. The result is the same for any number.",
        check=lambda _, threads: require_threads(threads),
        when_unset="all cores",
    ),
]
Colour = Annotated[
    str,
    Option(
        "How to read the channels.",
        '"rgb", "bgr", or "bands" for no conversion. With "auto", a file\'s tags decide, and '
        "an array of three channels is RGB.",
        choices=COLOUR_ORDERS,
    ),
]
ChannelAxis = Annotated[
    int | str | None,
    Option(
        "The axis of the bands.",
        'None if there is none. With "auto", it is a last axis of up to four.',
        check=_check_axis,
        metavar="N|none",
    ),
]
Spacing = Annotated[
    Sequence[float] | None,
    Option(
        "Size of a pixel or voxel.",
        "One length for each spatial axis, in any unit, in place of the file's own.",
        check=_check_each_positive,
        metavar="[Z,]Y,X",
        when_unset="the file's own",
    ),
]
TileSize = Annotated[
    int | None,
    Option(
        "Work in tiles of this many pixels a side.",
        "Lazy arrays and very large files are tiled anyway.",
        check=partial(require_count, least=8),
        when_unset="only for large images",
    ),
]


class FilterOptions(Options, frozen=True, kw_only=True):
    spatial_bandwidth: Annotated[
        float | None,
        Option(
            "Window radius in pixels.",
            "They are pixels of the finest axis, and for the Gaussian kernel it is sigma. Raising "
            "it flattens wider areas, at a cost that grows with the window. None is "
            f"{defaults.SPATIAL_BANDWIDTH:g}, which `segment` widens in the smooth parts of a "
            "large picture, unless it is given a stride.",
            check=require_positive,
            when_unset=f"{defaults.SPATIAL_BANDWIDTH:g}, or more in a large picture",
        ),
    ] = None
    range_bandwidth: Annotated[
        float | Sequence[float] | None,
        Option(
            "In Lab units for colour, else the data's; one, or one per band.",
            "Values farther apart than this do not mix. None estimates it.",
            check=_check_each_positive,
            metavar="R[,R..]",
            when_unset="estimated",
        ),
    ] = None
    kernel: Annotated[
        str,
        Option(
            "Kernel profile.", '"epanechnikov", "biweight" or "gaussian".', choices=defaults.KERNELS
        ),
    ] = "epanechnikov"
    tol: Annotated[
        float, Option("Stop at a step this short, in bandwidths.", check=require_positive)
    ] = 0.1
    max_iter: Annotated[int, Option("Most steps for a pixel.", check=_check_max_iter)] = 100
    color: Colour = "auto"
    channel_axis: ChannelAxis = "auto"
    spacing: Spacing = None
    threads: Threads = None
    device: Annotated[
        str,
        Option("Where the filter runs.", '"cuda" needs the cuda extra.', choices=("cpu", "cuda")),
    ] = "cpu"

    @property
    def window_radius(self) -> float:
        return self.spatial_bandwidth or defaults.SPATIAL_BANDWIDTH


class SegmentOptions(FilterOptions, frozen=True, kw_only=True):
    merge: Annotated[
        float | None,
        Option(
            "From 0, the plain regions, to 1, a single one.",
            f"It is where to cut the hierarchy; by default at {defaults.MERGE}.",
            check=check_share,
            when_unset=str(defaults.MERGE),
        ),
    ] = None
    regions: Annotated[
        int | None, Option("How many regions to aim for, in place of merge.", check=require_count)
    ] = None
    size: Annotated[
        int | None,
        Option(
            "Make even, compact regions of about this many pixels, in place of merge.",
            "They follow edges, as superpixels do.",
            check=require_count,
        ),
    ] = None
    min_size: Annotated[
        int, Option("Least pixels in a region.", check=partial(require_count, least=0))
    ] = defaults.MIN_SIZE
    stride: Annotated[
        int | None,
        Option(
            "Pixels between the seeds that climb; with 1, every pixel does.",
            "The others take the mode of a similar seed nearby, or climb if there is none.",
            check=require_count,
            when_unset="about half the spatial bandwidth",
        ),
    ] = None
    tile_size: TileSize = None

    def __post_init__(self) -> None:
        given = [name for name in ("merge", "regions", "size") if getattr(self, name) is not None]
        if len(given) > 1:
            raise UsageError(f"{given[0]} and {given[1]} both choose the cut: give one of them")
        super().__post_init__()


# A call on one image takes two more keywords, which have no place in a stage.
Mask = Annotated[
    Any,
    Option(
        "An array of the image's spatial shape, true where pixels count.",
        "Those left out, and any with NaN, have no effect.",
    ),
]


class SmoothKeywords(FilterOptions, frozen=True, kw_only=True):
    mask: Mask = None
    series: Series = None


class SegmentKeywords(SegmentOptions, frozen=True, kw_only=True):
    mask: Mask = None
    series: Series = None
