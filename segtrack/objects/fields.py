"""The centre network's fields over a picture or a volume."""

from typing import NamedTuple

import numpy as np

from segtrack import stopping
from segtrack.core.threads import blocks
from segtrack.objects.contrast import network_input
from segtrack.objects.grid import resized
from segtrack.objects.networks import CENTRE_FOLD, CENTRE_NETWORK

_MOST_PIXELS = 2**18  # of the slices that the network is given at once
# A volume is cut into slices of this many voxels, which is quicker and averages away noise.
_THICKNESS = 4


class Fields(NamedTuple):
    odds: np.ndarray  # (depth, rows, columns) float32: the log-odds of being on an object
    shifts: np.ndarray  # (3, depth, rows, columns) float32: along z, y and x to its centre


def predict_fields(planes: np.ndarray) -> Fields:
    """`planes` is (channels, depth, rows, columns), on the working grid.

    A volume is sliced along each of its axes in turn, and the three answers are averaged, as in
    Stringer, Wang, Michaelos and Pachitariu, "Cellpose" (2021).
    """
    shape = planes.shape[1:]
    fields = Fields(np.zeros(shape, np.float32), np.zeros((3, *shape), np.float32))
    if shape[0] == 1:
        fields.odds[0], fields.shifts[1, 0], fields.shifts[2, 0] = _look(planes.swapaxes(0, 1))[0]
        return fields
    for axis in range(3):
        slices = np.moveaxis(planes, 1 + axis, 0)
        found = _look(slices.reshape(-1, _THICKNESS, *slices.shape[1:]).mean(1))
        targets = [fields.odds, *(fields.shifts[other] for other in range(3) if other != axis)]
        # The odds are given three times over, and each shift twice.
        for target, thick, share in zip(targets, found.swapaxes(0, 1), (3, 2, 2), strict=True):
            thin = resized(thick.reshape(len(thick), -1) / share, len(slices), thick[0].size)
            target += np.moveaxis(thin.reshape(-1, *thick.shape[1:]), 0, axis)
    return fields


def _look(slices: np.ndarray) -> np.ndarray:
    """From (count, channels, rows, columns), the network's (count, 3, rows, columns)."""
    parts: list[np.ndarray] = []
    for some in blocks(len(slices), _MOST_PIXELS // slices[0, 0].size):
        stopping.check()
        parts += CENTRE_NETWORK(network_input(slices[some], CENTRE_FOLD))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
