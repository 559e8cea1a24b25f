"""The working grid: the image resampled so that its objects have a size that the network knows."""

from typing import NamedTuple

import cv2
import numpy as np

from segtrack.core.resampling import resample_labels
from segtrack.objects.networks import COARSEST
from segtrack.segmentation.pixels import Layout

# Objects between these diameters are left as they are. Others are brought to the nearer one.
_LEAST_DIAMETER, _MOST_DIAMETER = 21.0, 28.0
_MOST_ZOOM = 2.0
_MOST_STRETCH = COARSEST  # a step that is longer than this counts as no longer
# In working pixels, how far past its edges a tile looks. The network sees next to nothing from
# farther away. In a volume, where that would cost too much, it still holds two whole objects.
_HALO, _VOLUME_HALO = 128, 48


class WorkingGrid(NamedTuple):
    """Along z, y and x, each of `blocks` pixels of the image become COARSEST working pixels.

    So any part of an image that starts on a whole block is resampled as the whole image is. The z
    of a picture has blocks of 1, and stays as it is.
    """

    blocks: tuple[int, int, int]
    is_volume: bool

    @classmethod
    def for_diameter(cls, diameter: float, layout: Layout) -> "WorkingGrid":
        """`diameter` is in pixels of the finest axis."""
        zoom = min(np.clip(diameter, _LEAST_DIAMETER, _MOST_DIAMETER) / diameter, _MOST_ZOOM)
        z, y, x = (max(round(COARSEST / zoom / step), 1) for step in stretch_of(layout))
        return cls((z if layout.is_volume else 1, y, x), layout.is_volume)

    @property
    def cells(self) -> np.ndarray:
        """The working pixels in a block, along each axis."""
        return np.array([COARSEST if self.is_volume else 1, COARSEST, COARSEST])

    @property
    def zooms(self) -> np.ndarray:
        return self.cells / self.blocks

    @property
    def halo(self) -> np.ndarray:
        """In the image's pixels, along each axis."""
        return np.ceil((_VOLUME_HALO if self.is_volume else _HALO) / self.zooms).astype(int)

    def resample(self, planes: np.ndarray) -> np.ndarray:
        """(channels, depth, height, width) float32, mirrored past its ends to whole blocks."""
        counts = -(-np.array(planes.shape[1:]) // self.blocks)
        (depth, height, width), (deep, rows, columns) = counts * self.blocks, counts * self.cells
        result = np.empty((*planes.shape[:2], rows, columns), np.float32)
        for at in np.ndindex(planes.shape[:2]):
            result[at] = resized(mirrored(planes[at], height, width), rows, columns)
        if not self.is_volume:
            return result
        stacks = [
            resized(mirrored(stack, depth, rows * columns), deep, rows * columns)
            for stack in result.reshape(len(planes), -1, rows * columns)
        ]
        return np.reshape(stacks, (-1, deep, rows, columns))

    def labels_in_image(
        self, labels: np.ndarray, odds: np.ndarray, shape: tuple[int, ...]
    ) -> np.ndarray:
        """Undo `resample` for labels, with the help of the log-odds that they came from."""
        if (self.zooms == 1).all():
            return np.ascontiguousarray(labels[tuple(map(slice, shape))])
        places = (np.arange(max(shape)) + 0.5) * self.zooms[:, None] - 0.5
        before, past = np.divmod(places, 1)
        cells = np.stack([before, before + 1], 2).clip(0, np.reshape(labels.shape, (3, 1, 1)) - 1)
        shares, result = np.stack([1 - past, past], 2), np.zeros(shape, np.int32)
        resample_labels(labels, odds, cells.astype(np.int64), shares.astype(np.float32), result)
        return result


def stretch_of(layout: Layout) -> np.ndarray:
    """The length of a step along z, y and x, in pixels of the finest axis."""
    return np.minimum(layout.stretch, _MOST_STRETCH)


def mirrored(plane: np.ndarray, height: int, width: int) -> np.ndarray:
    """Extend a plane downward and to the right."""
    below, beside = int(height - len(plane)), int(width - plane.shape[1])
    if not (below or beside):
        return plane
    return cv2.copyMakeBorder(plane, 0, below, 0, beside, cv2.BORDER_REFLECT)


def resized(plane: np.ndarray, height: int, width: int) -> np.ndarray:
    if plane.shape == (height, width):
        return plane
    is_shrunk = height <= len(plane) and width <= plane.shape[1]
    method = cv2.INTER_AREA if is_shrunk else cv2.INTER_CUBIC
    return cv2.resize(plane, (int(width), int(height)), interpolation=method)
