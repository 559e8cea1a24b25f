"""The work on one tile: its exact share of the plain regions, and their summaries."""

import math
import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segtrack import defaults
from segtrack.core import climb, graph, linking, merging
from segtrack.segmentation.evidence import gather_evidence
from segtrack.segmentation.filtering import climb_features, make_features, make_window
from segtrack.segmentation.hierarchy import build_hierarchy, load_model, make_judge
from segtrack.segmentation.options import SegmentOptions
from segtrack.segmentation.pixels import Pixels
from segtrack.segmentation.survey import Survey
from segtrack.tiles.grid import Grid, slices

# A tile makes the merges that are this plain itself, so that far fewer summaries travel.
_SURE_LEVEL = 0.2
_LEAST_KEPT = 1 / 40
_FIRST_LINK_HALO = 24


class Summary(NamedTuple):
    """All that leaves a tile. Its pieces reach one pixel before the tile on each axis."""

    firsts: np.ndarray  # each piece's first pixel, as a flat index into the scene
    heads: list[np.ndarray]  # per axis: the pieces in that extra layer
    tails: list[np.ndarray]  # per axis: those in the last layer, which is the next tile's head
    regions: graph.Graph | None


@dataclass(frozen=True)
class Packed:
    """A tile's pieces, compressed. They stay on the worker that made them."""

    data: bytes
    shape: tuple[int, ...]

    def unpack(self) -> np.ndarray:
        return np.frombuffer(zlib.decompress(self.data), np.int32).reshape(self.shape)


def filter_halo(grid: Grid, options: SegmentOptions) -> np.ndarray:
    """How far from a pixel its climb can look, per axis."""
    window = make_window(grid.layout, options)
    return np.ceil(climb.MAX_DRIFT * np.array(window.bandwidths) + window.radii).astype(int) + 1


def link_halo(options: SegmentOptions) -> int:
    """No link depends on a pixel farther away than this."""
    return int(options.min_size) + 1


def split_tile(
    pixels: Pixels,
    window_box: np.ndarray,
    box: np.ndarray,
    grid: Grid,
    survey: Survey,
    options: SegmentOptions,
) -> tuple[Packed, Summary]:
    """Find the pieces in `box`, given the pixels of `window_box`, which has both halos."""
    covered = grid.grown(box, 1, 0)
    window, shape = make_window(grid.layout, options), grid.layout.volume_shape
    min_size = min(int(options.min_size), math.prod(shape))
    # Small regions are seldom long, so a narrow halo usually proves to be enough.
    halo, labels = min(_FIRST_LINK_HALO, link_halo(options)), None
    while labels is None:
        linked = grid.grown(box, halo + 1, halo)
        seen = grid.grown(linked, *[filter_halo(grid, options)] * 2)
        part = slices(seen - window_box[:, :1])
        near = Pixels(pixels.data[part], None if pixels.valid is None else pixels.valid[part])
        features = make_features(near, survey, window, options.threads)
        inner = features.narrowed(linked - seen[:, :1])
        modes = climb_features(inner, window, options).values
        is_cut = (linked != np.column_stack([[0, 0, 0], shape])) & (halo < link_halo(options))
        labels, count = linking.link_part(
            modes, min_size, covered - linked[:, :1], is_cut, shape[0] > 1
        )
        halo = min(3 * halo, link_halo(options))
    del modes

    regions = None
    if options.merge != 0:
        evidence = gather_evidence(features, near.valid, survey, grid.layout)
        placed = np.zeros(features.shape, np.int32)
        placed[slices(covered - seen[:, :1])] = labels
        regions = graph.summarise(placed, count, features, evidence, box - seen[:, :1], 1)
        groups = _merge_inside(regions, labels, grid, options)
        regions, labels = graph.contract(regions, groups), groups.take(labels)

    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(labels.ravel()), prepend=0))
    places = np.array(np.unravel_index(firsts, labels.shape)) + covered[:, :1]
    has_head, has_tail = box[:, 0] > 0, box[:, 1] < shape
    summary = Summary(
        np.ravel_multi_index(tuple(places), shape),
        [labels.take(0, axis).ravel()[: None if has_head[axis] else 0].copy() for axis in range(3)],
        [
            labels.take(-1, axis).ravel()[: None if has_tail[axis] else 0].copy()
            for axis in range(3)
        ],
        regions,
    )
    own = np.ascontiguousarray(labels[slices(box - covered[:, :1])])
    return Packed(zlib.compress(own.data, 1), own.shape), summary


def _merge_inside(
    regions: graph.Graph, labels: np.ndarray, grid: Grid, options: SegmentOptions
) -> np.ndarray:
    """Make the surest merges, except those of pieces at a seam, whose other halves are unknown."""
    count = len(regions.moments) - 1
    judge = make_judge(regions, grid.layout, load_model())
    tree = build_hierarchy(graph.Graph(*map(np.copy, regions)), judge)
    level = min(_SURE_LEVEL, defaults.MERGE if options.merge is None else options.merge)
    kept = max(round(_LEAST_KEPT * count), options.regions or 0)
    merges = tree.merges[: min(tree.steps_to(level, None), tree.steps_to(None, kept))]
    at_seam = np.zeros(count + 1, bool)
    for axis in np.flatnonzero(np.array(grid.counts) > 1):
        at_seam[labels.take([0, -1], axis)] = True
    return merging.group_regions(merges[merging.avoid_regions(merges, at_seam)], count)
