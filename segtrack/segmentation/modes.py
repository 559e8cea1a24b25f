"""Each pixel's mode: the end of its own path, or of that of the seed which it follows.

In a large picture, an edge can be a ramp that is wider than the window. Mean shift stands still on
a ramp, and regions would leak along it. So a thinned copy of the picture climbs first, where the
same window reaches farther, and only the detail which that copy lacks climbs at full resolution.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from segtrack.core import climb, lattice
from segtrack.core.grouping import relabel
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.filtering import climb_features, make_window
from segtrack.segmentation.pixels import Layout
from segtrack.segmentation.statistics import ImageStatistics

_STRIDE_SHARE = 0.55  # of the spatial bandwidth, by default
_MOST_STRIDE = 4  # past this, the pixels that follow no seed take most of the time anyway
_LEAST_THINNED_SCALE = 3.5  # below this, the window spans a soft edge by itself

# From flat indices of pixels to their paths. That of a clip knows some from the frame before.
Climber = Callable[[np.ndarray], climb.Climbs]


class Modes(NamedTuple):
    climbs: climb.Climbs
    starts: np.ndarray  # each path's first pixel, as a flat index into `shape`
    paths: np.ndarray  # (depth, height, width): each pixel's path
    shape: tuple[int, int, int]  # of the pixels that were climbed; `paths` may be a part of them
    corner: tuple[int, ...]  # where those begin in the scene

    @property
    def steps(self) -> np.ndarray:
        return self.climbs.steps[self.paths]

    def count_converged(self) -> tuple[int, int]:
        """How many pixels' paths converged, and how many pixels are not masked."""
        converged, valid = self.climbs.converged[self.paths], self.climbs.valid[self.paths]
        return int(converged.sum()), int(valid.sum())

    def coordinates(self, layout: Layout, statistics: ImageStatistics) -> np.ndarray:
        """As `Segmentation.modes`, but always a volume."""
        climbs, axes = self.climbs, len(layout.shape)
        ends = np.empty((len(self.starts), axes + layout.bands), np.float32)
        starts = np.unravel_index(self.starts, self.shape)
        for back in range(1, axes + 1):  # from x back, since a single slice has no drift along z
            drift = climbs.drift[-back] if back <= len(climbs.drift) else 0
            ends[:, axes - back] = starts[-back] + self.corner[-back] + drift
        with np.errstate(over="ignore"):
            for band, values in enumerate(climbs.values):
                origin = statistics.encoding.origin[band]
                ends[:, axes + band] = values * statistics.bandwidth[band] + origin
        ends[~climbs.valid] = np.nan
        return ends[self.paths]


def seed_strides(layout: Layout, options: SegmentOptions) -> lattice.Strides:
    """Seeds are about as far apart along every axis, whatever the shape of a pixel."""
    stride = options.stride or min(round(_STRIDE_SHARE * options.window_radius), _MOST_STRIDE)
    z, y, x = (
        int(np.clip(stride // stretch, 1, size))
        for stretch, size in zip(layout.stretch, layout.volume_shape, strict=True)
    )
    return z, y, x


def thinning(layout: Layout, scale: float, options: SegmentOptions) -> int:
    """The thinned copy takes every so many seeds along y and x. With 0 there is no copy."""
    is_chosen = options.spatial_bandwidth or options.stride
    if is_chosen or layout.is_volume or scale < _LEAST_THINNED_SCALE:
        return 0
    return max(1, round(scale / max(seed_strides(layout, options))))


class Reach(NamedTuple):
    """What a tile needs around a box, to find the modes there that the whole scene has.

    Each field is in pixels along z, y and x.
    """

    seeds: np.ndarray  # `find_modes` must be given this much more,
    period: np.ndarray  # from a multiple of this on, where all the lattices have a seed
    pixels: np.ndarray  # and the climbs look this far


def find_reach(layout: Layout, scale: float, options: SegmentOptions) -> Reach:
    window, strides = make_window(layout, options), np.array(seed_strides(layout, options))
    climbs = np.ceil(climb.MAX_DRIFT * np.array(window.bandwidths) + window.radii).astype(int)
    if not (every := thinning(layout, scale, options)):
        return Reach(strides, strides, climbs + 2 * strides)
    steps = strides * (1, every, every)
    seeds = strides + steps * (1 + strides + climbs)
    return Reach(seeds, steps * strides, seeds + steps * strides)


def find_modes(
    features: climb.Features,
    layout: Layout,
    scale: float,
    options: SegmentOptions,
    corner: Any = (0, 0, 0),
    climb_from: Climber | None = None,
) -> Modes:
    """`corner` is where a tile's features begin in the scene; see `Reach`."""
    window, strides = make_window(layout, options), seed_strides(layout, options)
    climb_from = climb_from or partial(climb_features, features, window=window, options=options)
    fine = lattice.plant_seeds(features, strides, options.threads)
    if not (every := thinning(layout, scale, options)):
        return Modes(
            climb_from(fine.starts), fine.starts, fine.paths, features.shape, tuple(corner)
        )

    # Seeds follow the copy's pixels just as pixels follow seeds.
    seeds = features.thinned(strides, window)
    middle = lattice.plant_seeds(seeds, (1, every, every), options.threads)
    coarse = find_modes(seeds.thinned((1, every, every), window), layout, 1, options)
    detail = np.concatenate([fine.starts[middle.starts[middle.seeds :]], fine.starts[fine.seeds :]])
    parts = (
        _enlarged(coarse, np.multiply(strides, (1, every, every))),
        climb_from(detail),
    )
    climbs = climb.Climbs(*(np.concatenate(pair, axis=-1) for pair in zip(*parts, strict=True)))

    # Renumber the paths as `climbs` has them: the copy's, the unled seeds', the unled pixels'.
    count, unled_seeds = len(coarse.starts), len(middle.starts) - middle.seeds
    of_seeds, of_pixels = np.split(np.arange(len(detail), dtype=np.uint32) + count, [unled_seeds])
    of_middle = np.concatenate([coarse.paths.ravel(), of_seeds])
    of_fine = np.concatenate([of_middle.take(middle.paths.ravel()), of_pixels])
    paths = relabel(fine.paths.view(np.int32), of_fine.view(np.int32)).view(np.uint32)
    starts = np.concatenate([np.zeros(count, np.uint32), detail])
    return Modes(climbs, starts, paths, features.shape, tuple(corner))


def _enlarged(coarse: Modes, steps: np.ndarray) -> climb.Climbs:
    """A thinned copy's climbs, as if each had started at the picture's first pixel."""
    axes = len(coarse.climbs.drift)
    ends = np.unravel_index(coarse.starts, coarse.shape)[-axes:] + coarse.climbs.drift
    return coarse.climbs._replace(drift=(ends * steps[-axes:, None]).astype(np.float32))
