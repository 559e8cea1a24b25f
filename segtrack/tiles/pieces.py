"""The work on one tile: its exact share of the plain regions, and their summaries."""

from typing import NamedTuple

import numpy as np

from segtrack import defaults
from segtrack.core import graph, grouping, linking
from segtrack.core.graph_sums import build_graph
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.filtering import make_features, make_window
from segtrack.segmentation.hierarchy import build_hierarchy, make_criterion
from segtrack.segmentation.modes import Modes, find_modes, find_reach
from segtrack.segmentation.network import COARSEST
from segtrack.segmentation.pixels import Pixels
from segtrack.segmentation.plain import Filtered, link_rule
from segtrack.segmentation.scale import cell_size, scale_limits
from segtrack.segmentation.statistics import ImageStatistics
from segtrack.segmentation.superpixels import count_for
from segtrack.segmentation.weights import load_model
from segtrack.tiles.joining import Packed
from segtrack.tiles.tiling import Tiling, slices

# A tile makes the merges below this level itself, so that far fewer summaries travel. It keeps
# at least this share of its plain regions.
_SURE_LEVEL = 0.2
_LEAST_KEPT = 1 / 40
_SPARE_PIECES = 2  # with `size`, it keeps this many pieces for each region of its share
_FIRST_LINK_HALO = 24


Faces = dict[tuple[int, int], np.ndarray]  # by a tile's number and an axis: the pieces in a layer


class Summary(NamedTuple):
    """All that leaves a tile, or a block of tiles. Its pieces reach one pixel before its box."""

    box: np.ndarray
    firsts: np.ndarray  # each piece's first pixel, as a flat index into the scene
    strengths: np.ndarray  # the least level at which each would join a finished region, or NaN
    heads: Faces  # in that extra layer
    tails: Faces  # in the last layer, which is the next tile's head
    regions: graph.RegionGraph | None  # its row 0 stands for the finished regions
    finished: int = 0  # how many of those there are


class TileJob(NamedTuple):
    """What every task on a scene's tiles shares."""

    tiling: Tiling
    options: SegmentOptions

    @property
    def link_halo(self) -> int:
        """No link depends on a pixel farther away than this."""
        return min(int(self.options.min_size), max(self.tiling.layout.shape)) + 1

    def to_read(self, box: np.ndarray) -> np.ndarray:
        """The pixels that a tile may need, whatever the scene's scale turns out to be."""
        _, scale = scale_limits(self.tiling.layout)
        halo = find_reach(self.tiling.layout, scale, self.options).pixels + self.link_halo + 1
        return self.tiling.grown(box, halo + _network_grid(scale) - 1, halo)

    def to_filter(self, box: np.ndarray, scale: float) -> np.ndarray:
        """The pixels that a box's modes depend on. They start on the boundary network's grid, so
        that they are marked as in the whole scene.
        """
        halo = find_reach(self.tiling.layout, scale, self.options).pixels
        wide = self.tiling.grown(box, halo, halo)
        return self.tiling.grown(wide, wide[:, 0] % _network_grid(scale), 0)


def _network_grid(scale: float) -> np.ndarray:
    side = COARSEST * cell_size(scale)
    return np.array([1, side, side])


def climb_box(pixels: Pixels, box: np.ndarray, job: TileJob, statistics: ImageStatistics) -> Modes:
    """Find the modes in `box`, given the pixels of `job.to_read(box)`."""
    return _filter_box(pixels, job.to_read(box), box, job, statistics).modes


def _filter_box(
    pixels: Pixels, read: np.ndarray, box: np.ndarray, job: TileJob, statistics: ImageStatistics
) -> Filtered:
    """`pixels` cover `read`. The result has the modes of `box`, and the rest of `job.to_filter`."""
    layout, options, seen = job.tiling.layout, job.options, job.to_filter(box, statistics.scale)
    near = pixels.part(slices(seen - read[:, :1]))
    features = make_features(near, statistics, make_window(layout, options), options.threads)
    reach = find_reach(layout, statistics.scale, options)
    wide = job.tiling.grown(box, reach.seeds, reach.seeds)
    wide[:, 0] -= wide[:, 0] % reach.period
    climbed = features.narrowed(wide - seen[:, :1])
    modes = find_modes(climbed, layout, statistics.scale, options, wide[:, 0])
    modes = modes._replace(paths=modes.paths[slices(box - wide[:, :1])])
    return Filtered(layout, near, statistics, features, modes)


def split_tile(
    pixels: Pixels, box: np.ndarray, job: TileJob, statistics: ImageStatistics
) -> tuple[Packed, Summary]:
    """Find the pieces in `box`, given the pixels of `job.to_read(box)`."""
    tiling, options, read = job.tiling, job.options, job.to_read(box)
    covered, shape = tiling.grown(box, 1, 0), tiling.layout.volume_shape
    # Small regions are seldom long, so a narrow halo usually proves to be enough.
    halo, labels = min(_FIRST_LINK_HALO, job.link_halo), None
    while labels is None:
        linked = tiling.grown(box, halo + 1, halo)
        image = _filter_box(pixels, read, linked, job, statistics)
        is_cut = (linked != np.column_stack([[0, 0, 0], shape])) & (halo < job.link_halo)
        rule, modes = link_rule(image, options, linked), image.modes
        labels, count = linking.link_part(
            modes.climbs.values, modes.paths, rule, covered - linked[:, :1], is_cut
        )
        halo = min(3 * halo, job.link_halo)

    regions = None
    if options.merge != 0:
        corner = job.to_filter(linked, statistics.scale)[:, :1]
        features, maps = image.features, image.feature_maps(options)
        del image, modes  # the modes are large, and the merging has no use for them
        placed = np.zeros(features.shape, np.int32)
        placed[slices(covered - corner)] = labels
        regions = build_graph(placed, count, features, maps, box - corner, 1, corner[:, 0])
        groups = _merge_inside(regions, labels, job, statistics.scale)
        regions, labels = graph.contract(regions, groups), grouping.relabel(labels, groups)
    return Packed.pack(labels[slices(box - covered[:, :1])]), _summarise(
        labels, box, tiling, regions
    )


def _summarise(
    labels: np.ndarray, box: np.ndarray, tiling: Tiling, regions: graph.RegionGraph | None
) -> Summary:
    """`labels` cover the box and the layer before it."""
    shape, corner = tiling.layout.volume_shape, tiling.grown(box, 1, 0)[:, :1]
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(labels.ravel()), prepend=0))
    places = np.array(np.unravel_index(firsts, labels.shape)) + corner

    def faces(layer: int, is_seam: np.ndarray) -> Faces:
        axes = np.flatnonzero(is_seam).tolist()
        return {(tiling.number_of(box), axis): labels.take(layer, axis).ravel() for axis in axes}

    heads, tails = faces(0, box[:, 0] > 0), faces(-1, box[:, 1] < shape)
    firsts = np.ravel_multi_index(tuple(places), shape)
    return Summary(box, firsts, np.full(len(firsts), np.nan), heads, tails, regions)


def _merge_inside(
    regions: graph.RegionGraph, labels: np.ndarray, job: TileJob, scale: float
) -> np.ndarray:
    """Make the surest merges, except those of pieces at a seam, whose other halves are unknown."""
    tiling, options = job
    count = len(regions.moments) - 1
    criterion = make_criterion(tiling.layout, scale, load_model(), options.size)
    tree = build_hierarchy(regions.copy(), criterion)
    if options.size:
        steps = tree.steps_to(None, _SPARE_PIECES * count_for(tree.pixels, options.size))
    else:
        level = min(_SURE_LEVEL, defaults.MERGE if options.merge is None else options.merge)
        kept = max(round(_LEAST_KEPT * count), options.regions or 0)
        steps = min(tree.steps_to(level, None), tree.steps_to(None, kept))
    merges = tree.merges[:steps]
    at_seam = np.zeros(count + 1, bool)
    for axis in np.flatnonzero(np.array(tiling.counts) > 1):
        at_seam[labels.take([0, -1], axis)] = True
    return grouping.group_regions(merges[grouping.avoid_regions(merges, at_seam)], count)
