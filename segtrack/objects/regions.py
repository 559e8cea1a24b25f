"""Objects that no network found: a segmentation's regions, or what moved."""

import math

import numpy as np

from segtrack import defaults
from segtrack.objects.result import Objects
from segtrack.objects.selection import Candidates, Request, rule_out, select, touch_the_mask
from segtrack.segmentation.labelled import LabelledArray
from segtrack.segmentation.pixels import Layout, Pixels
from segtrack.segmentation.table import Ruler, measure


def objects_among(
    regions: np.ndarray,
    pixels: Pixels,
    layout: Layout,
    request: Request,
    ruler: Ruler,
    *,
    has_background: bool,
) -> Objects:
    """The regions that pass the filters. If one of them is the background, it is the largest."""
    regions, black = regions.reshape(layout.volume_shape), np.zeros(layout.bands)
    count, options = int(regions.max()), request.options
    measures = measure(regions, count, pixels.data, black)
    least = defaults.MIN_SIZE if options.min_size is None else options.min_size
    is_wanted = measures.pixels >= least * request.scale**2
    if has_background and count:
        is_wanted[measures.pixels.argmax()] = False

    is_cut = touch_the_mask(regions, count, pixels.valid, gaps=np.ones(3, int))
    candidates = Candidates(measures, np.full(count, np.nan), is_cut)
    rule_out(candidates.scores, regions, request.excluded)
    lookup, chosen = select(candidates, black, request, among=is_wanted)
    labelled = LabelledArray(layout, pixels.data, lookup[regions], len(chosen.scores), black)
    return Objects(math.nan, labelled, chosen, ruler, request.band)
