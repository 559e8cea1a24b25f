"""The options of the filter and of segmentation, checked once for every way in."""

from collections.abc import Sequence
from numbers import Integral, Real

import msgspec
import numpy as np

from segtrack import defaults
from segtrack.errors import UsageError, require_choice, require_count, require_positive


class FilterOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """See `segtrack.smooth` for what each field means."""

    spatial_bandwidth: float = defaults.SPATIAL_BANDWIDTH
    range_bandwidth: float | Sequence[float] | None = None
    kernel: str = defaults.IMAGE_KERNEL
    tol: float = defaults.IMAGE_TOL
    max_iter: int = defaults.IMAGE_MAX_ITER
    color: str = defaults.COLOR
    channel_axis: int | str | None = defaults.CHANNEL_AXIS
    spacing: Sequence[float] | None = None
    threads: int | None = None
    device: str = defaults.DEVICE

    def __post_init__(self) -> None:
        require_positive("spatial_bandwidth", self.spatial_bandwidth)
        require_positive("tol", self.tol)
        for name in ("range_bandwidth", "spacing"):
            if getattr(self, name) is not None:
                for value in np.ravel(getattr(self, name)).tolist() or [()]:
                    require_positive(name, value)
        require_count("max_iter", self.max_iter)
        if self.max_iter > defaults.MAX_ITER:
            raise UsageError(f"max_iter is limited to {defaults.MAX_ITER}, not {self.max_iter}")
        if self.threads is not None:
            require_count("threads", self.threads)
        require_choice("kernel", self.kernel, defaults.KERNELS)
        require_choice("color", self.color, defaults.COLORS)
        require_choice("device", self.device, defaults.DEVICES)
        if not isinstance(self.channel_axis, Integral) and self.channel_axis not in (
            "auto",
            "none",
            None,
        ):
            raise UsageError(
                f"channel_axis must be an axis number, None or 'auto', not {self.channel_axis!r}"
            )


class SegmentOptions(FilterOptions, frozen=True, kw_only=True):
    """See `segtrack.segment` for what each field means."""

    min_size: int = defaults.MIN_SIZE
    merge: float | None = None
    regions: int | None = None
    tile_size: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("min_size", self.min_size, least=0)
        if self.tile_size is not None:
            require_count("tile_size", self.tile_size, least=8)
        check_cut(self.merge, self.regions)


def check_cut(merge: float | None, regions: int | None) -> None:
    if merge is not None and regions is not None:
        raise UsageError("merge and regions both choose the cut: give one of them")
    if merge is not None and not (isinstance(merge, Real) and 0 <= merge <= 1):
        raise UsageError(f"merge must be a number from 0 to 1, not {merge!r}")
    if regions is not None:
        require_count("regions", regions)
