"""Estimating how large the objects are, by showing the size network an image pyramid."""

import itertools
import math

import numpy as np

from segtrack.objects.contrast import Contrast, network_input
from segtrack.objects.grid import mirrored, resized, stretch_of
from segtrack.objects.networks import COARSEST, DIAMETERS, SIZE_FOLD, SIZE_NETWORK
from segtrack.segmentation.pixels import Layout, Pixels

_LEVELS = 4  # of the pyramid, each half the size of the last
_PROBE_SIDE, _MOST_PROBES, _MOST_SLICES = 2048, 64, 32
_POWER = 1.5  # of a diameter, by which its area is divided: 0 would weigh by area, and 2 by count
_LEAST_SHARE = 0.2  # of the most votes: with fewer, a diameter is not that of the same objects
_LEAST_VOTES = 3.0  # pixels
_USUAL = 20.0  # the diameter to go by where nothing looks like an object


def probe_boxes(layout: Layout) -> list[np.ndarray]:
    """The parts from which an image's contrast and diameter are estimated, each of one slice.

    They depend on its shape alone, so tiles change nothing. All of a picture is used, up to
    _MOST_PROBES parts.
    """
    depth, *sides = layout.volume_shape
    slices = _spread_out(depth, _MOST_SLICES)
    edges = [np.linspace(0, side, math.ceil(side / _PROBE_SIDE) + 1).astype(int) for side in sides]
    spans = [list(itertools.pairwise(axis)) for axis in edges]
    share = math.sqrt(_MOST_PROBES / len(slices) / math.prod(map(len, spans)))
    spans = [
        [axis[at] for at in _spread_out(len(axis), math.ceil(share * len(axis)))] for axis in spans
    ]
    return [np.array(box) for box in itertools.product([(z, z + 1) for z in slices], *spans)]


def _spread_out(count: int, most: int) -> list[int]:
    taken = min(count, most)
    return [int((number + 0.5) * count / taken) for number in range(taken)]


def vote_on_diameter(pixels: Pixels, contrast: Contrast, layout: Layout) -> np.ndarray:
    """(_LEVELS, DIAMETERS): about how many pixels of a probe lie on objects of each diameter."""
    planes, votes = list(contrast.planes(pixels)[:, 0]), np.zeros((_LEVELS, len(DIAMETERS)))
    stretch = stretch_of(layout)[1:]
    sides = np.multiply(planes[0].shape, stretch / stretch.min())
    for level in range(_LEVELS):
        rows, columns = np.ceil(sides / 2**level).astype(int)
        planes = [resized(plane, rows, columns) for plane in planes]
        whole = [side + -side % COARSEST for side in (rows, columns)]
        padded = np.stack([mirrored(plane, *whole) for plane in planes])
        ((cover,),) = SIZE_NETWORK(network_input(padded[None], SIZE_FOLD))
        # Squared, so that a faint suspicion over a wide ground counts for next to nothing.
        votes[level] = (cover**2).mean((1, 2)) * sides.prod()
    return votes


def estimate_diameter(votes: np.ndarray, layout: Layout) -> float:
    """The middle of the run of diameters around the commonest, in pixels of the finest axis."""
    if votes.sum() < _LEAST_VOTES:
        return _USUAL
    # Several levels see the same diameter, so their votes are averaged.
    octaves = np.add(*np.indices(votes.shape)).ravel()
    areas = np.bincount(octaves, votes.ravel()) / np.bincount(octaves)
    diameters = DIAMETERS[0] * 2.0 ** np.arange(len(areas))
    weights = areas / diameters**_POWER
    peak = np.convolve(weights, [0.5, 1, 0.5], "same").argmax()
    # Dust among coins, or a dish around colonies, lies past a gap, and has no say.
    is_gap = weights < _LEAST_SHARE * weights[peak]
    places = np.arange(len(weights))
    first = places[is_gap & (places < peak)].max(initial=0)
    last = places[is_gap & (places > peak)].min(initial=len(weights))
    run = slice(first, last + 1)
    usual = 2 ** np.average(np.log2(diameters[run]), weights=weights[run])
    return float(usual * stretch_of(layout)[1:].min())
