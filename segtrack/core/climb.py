"""What the mean shift filter takes and gives, on the CPU and the GPU alike.

A pixel climbs the joint density of position and range values, as in Comaniciu and Meer, "Mean
shift: a robust approach toward feature space analysis" (2002). An image is always a volume here:
(depth, height, width), with depth 1 for a picture.
"""

import math
from typing import NamedTuple

import numpy as np

from segtrack.core import lanes
from segtrack.core.jit import inlined
from segtrack.core.profiles import GAUSSIAN

# Borders and masked pixels hold this value, so they fall outside every window with no branch.
FAR = 1e17
# In sigmas. The weight there is 1% of the peak.
GAUSSIAN_CUTOFF = 3.0
# A path stops before it strays this many bandwidths from its pixel, so tiles have a known halo.
MAX_DRIFT = 4.0


class Window(NamedTuple):
    """How pixels climb. Per-axis fields are (z, y, x)."""

    kernel: int  # its number in `profiles`
    bandwidths: tuple[float, float, float]  # in pixels of each axis
    radii: tuple[float, float, float]  # in pixels of each axis
    tol: float  # in bandwidths
    max_iter: int


class Features(NamedTuple):
    """Range values in bandwidths: float32 planes, one per band, inside a margin of FAR."""

    padded: np.ndarray  # (bands, depth, height, width), each spatial axis with its margins
    margins: tuple[int, int, int]
    shape: tuple[int, int, int]

    @property
    def values(self) -> np.ndarray:
        """A view of the planes without their margins."""
        inner = (slice(m, m + size) for m, size in zip(self.margins, self.shape, strict=True))
        return self.padded[(slice(None), *inner)]

    @property
    def axes(self) -> int:
        """The spatial axes along which a point can move: 2, or 3 in a volume."""
        return 3 if self.padded.shape[1] > 1 else 2

    def narrowed(self, box: np.ndarray) -> "Features":
        """The same planes, with all outside `box`, (start, stop) per axis, counted as margin."""
        front, top, left = (self.margins + box[:, 0]).tolist()
        depth, height, width = np.diff(box)[:, 0].tolist()
        return Features(self.padded, (front, top, left), (depth, height, width))

    def thinned(self, steps: tuple[int, int, int], window: Window) -> "Features":
        """A copy of every so many pixels along z, y and x, from the first on."""
        values = self.values[:, :: steps[0], :: steps[1], :: steps[2]]
        copy = allocate_features(len(values), values.shape[1:], window)
        copy.values[:] = values
        return copy


class Climbs(NamedTuple):
    """Where each path ended."""

    drift: np.ndarray  # (axes, paths): pixels moved along (z,) y and x
    values: np.ndarray  # (bands, paths), in bandwidths; FAR if its pixel is masked
    steps: np.ndarray  # (paths,) int16
    converged: np.ndarray  # (paths,) bool: whether the last step was below `tol`

    @classmethod
    def empty(cls, features: Features, paths: int) -> "Climbs":
        return cls(
            np.empty((features.axes, paths), np.float32),
            np.empty((len(features.padded), paths), np.float32),
            np.empty(paths, np.int16),
            np.empty(paths, bool),
        )

    @property
    def valid(self) -> np.ndarray:
        return self.values[0] < FAR / 2


def make_window(
    kernel: int,
    bandwidths: tuple[float, ...],
    shape: tuple[int, ...],
    tol: float,
    max_iter: int,
) -> Window:
    """Size the window for an image; it need never be wider than the image is."""
    reach = GAUSSIAN_CUTOFF if kernel == GAUSSIAN else 1.0
    # Under half a pixel a window holds one sample on that axis; flooring avoids overflow.
    z, y, x = (max(float(bandwidth), 0.01) for bandwidth in bandwidths)
    depth, height, width = (
        min(max(reach * bandwidth, 0.5), size - 0.5)
        for bandwidth, size in zip((z, y, x), shape, strict=True)
    )
    return Window(kernel, (z, y, x), (depth, height, width), float(tol), int(max_iter))


def allocate_features(bands: int, shape: tuple[int, int, int], window: Window) -> Features:
    """Return features that are FAR everywhere, for the caller to fill through `values`."""
    z, y, x = (math.ceil(radius) + 1 for radius in window.radii)
    z = z if window.radii[0] > 0.5 else 0
    size = (bands, shape[0] + 2 * z, shape[1] + 2 * y, shape[2] + 2 * x + lanes.WIDTH)
    return Features(np.full(size, FAR, np.float32), (z, y, x), shape)


@inlined
def inverse_squares(window: Window) -> tuple[float, float, float]:
    """What turns a squared offset in pixels into squared bandwidths, along z, y and x."""
    z, y, x = window.bandwidths
    return np.float32(1 / (z * z)), np.float32(1 / (y * y)), np.float32(1 / (x * x))
