"""From any bands at any depth to what the networks see: 0 on the ground, about ±1 on objects."""

from typing import NamedTuple

import cv2
import numpy as np

from segtrack.segmentation.encoding import Encoding
from segtrack.segmentation.pixels import Layout, Pixels
from segtrack.segmentation.statistics import Sample

CHANNELS = 3  # a grey picture is given to the networks three times over
_BRIGHTEST = 0.997  # the quantile of the distance from the ground that becomes 1
MOST = 30.0  # hot pixels are cut off here, before resampling spreads them
_KNEE = 0.15  # above it, the compression turns from a line into a square root


class Contrast(NamedTuple):
    """Fixed once for an image, so that all its tiles are read alike."""

    ground: np.ndarray  # the median of each band
    bands: slice  # those that are looked at
    mix: np.ndarray  # (1 or CHANNELS, those bands) float32

    def planes(self, pixels: Pixels) -> np.ndarray:
        """(1 or CHANNELS, depth, height, width) float32. Masked pixels look like the ground."""
        data, encoding = pixels.data[..., self.bands], Encoding("bands", self.ground[self.bands])
        planes = np.empty((len(self.mix), *data.shape[:3]), np.float32)
        with np.errstate(all="ignore"):  # masked pixels may hold anything
            for z, one_slice in enumerate(data):
                np.einsum("cb,byx->cyx", self.mix, encoding.encode(one_slice), out=planes[:, z])
        if pixels.valid is not None:
            planes[:, ~pixels.valid] = 0
        return planes.clip(-MOST, MOST, out=planes)


def estimate_contrast(samples: list[Sample], layout: Layout, band: int | None = None) -> Contrast:
    """Colour keeps its balance. Other bands count alike, and are averaged into three groups.

    `band`, counted from 0, is the only one to look at.
    """
    extremes = np.concatenate([sample.extremes for sample in samples]).astype(float)
    extremes = extremes if len(extremes) else np.zeros((1, layout.bands))  # all is masked
    values = np.concatenate([sample.pairs[0][0] for sample in samples]).astype(float)
    ordered = np.sort(values if len(values) else extremes.min(0, keepdims=True), axis=0)
    ground, tail = ordered[len(ordered) // 2], int((1 - _BRIGHTEST) * len(ordered))
    spread = np.maximum(ordered[-1 - tail] - ground, ground - ordered[tail])
    # Rare objects on a constant ground escape the sample, but not the extremes.
    spread = np.where(spread > 0, spread, np.abs(extremes - ground).max(0))

    bands = slice(None, None, -1 if layout.color == "bgr" else 1)
    bands = bands if band is None else slice(band, band + 1)
    spread, count = spread[bands], len(spread[bands])
    spread = spread if layout.color == "bands" else np.full(count, spread.max())
    gains = np.divide(1, spread, out=np.zeros(count), where=spread > 1e-30)
    size = (count, 1 if count == 1 else CHANNELS)
    groups = cv2.resize(np.eye(count), size, interpolation=cv2.INTER_AREA)
    return Contrast(ground, bands, (groups * gains).astype(np.float32))


def network_input(planes: np.ndarray, fold: int) -> np.ndarray:
    """From (pictures, 1 or CHANNELS, rows, columns), what a network takes.

    The range is compressed, so that faint objects still show beside bright ones. Then each square
    of `fold` pixels a side is stacked as channels, since `cv2.dnn` is slow with few of those.
    """
    count, channels, rows, columns = planes.shape
    companded = planes / np.sqrt(np.abs(planes) + np.float32(_KNEE))
    squares = companded.reshape(count, channels, rows // fold, fold, columns // fold, fold)
    stacked = np.empty((count, CHANNELS, fold, fold, rows // fold, columns // fold), np.float32)
    stacked[:, :channels] = squares.transpose(0, 1, 3, 5, 2, 4)
    stacked[:, channels:] = stacked[:, :1]
    return stacked.reshape(count, -1, *stacked.shape[-2:])
