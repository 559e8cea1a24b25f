"""The centre network's fields over a picture or a volume."""

from typing import NamedTuple

import numpy as np

from segtrack import stopping
from segtrack.core.threads import blocks
from segtrack.objects.contrast import network_input
from segtrack.objects.networks import CENTRE_NETWORK

_MOST_PIXELS = 2**18  # of the slices that the network is given at once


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
    axes = range(3 if shape[0] > 1 else 1)
    for axis in axes:
        in_slice = [other for other in range(3) if other != axis]
        targets = [fields.odds, *(fields.shifts[other] for other in in_slice)]
        _add_slices(np.moveaxis(planes, 1 + axis, 0), [np.moveaxis(t, axis, 0) for t in targets])
    if len(axes) > 1:
        fields.odds[:] /= 3
        fields.shifts[:] /= 2
    return fields


def _add_slices(slices: np.ndarray, targets: list[np.ndarray]) -> None:
    """`slices` is (count, channels, rows, columns), and each target (count, rows, columns)."""
    count, _, rows, columns = slices.shape
    for some in blocks(count, _MOST_PIXELS // (rows * columns)):
        stopping.check()
        found = CENTRE_NETWORK(network_input(slices[some]))
        for channel, target in enumerate(targets):
            target[some] += found[:, channel]
