"""Things that are cut from photos, to be pasted on others."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from segtrack.shapes import Outline

Placing = tuple[float, float, float, float]  # the centre's x and y, the side, and the angle
_KNOTS = 5  # along each side of the grid by which a sprite bends
_MOST_SIDE = 200


class Sprite:
    def __init__(self, image: np.ndarray, thing: Outline, rng: Generator) -> None:
        layers = np.dstack([image[thing.window], thing.pixels.view(np.uint8) * np.uint8(255)])
        zoom = min(1, _MOST_SIDE / math.sqrt(thing.pixels.size))
        size = np.maximum(np.multiply(thing.pixels.shape[::-1], zoom), 2).astype(int)
        layers = cv2.resize(layers[:, :: rng.choice([-1, 1])], size, interpolation=cv2.INTER_AREA)
        self._layers = cv2.copyMakeBorder(layers, 2, 2, 2, 2, cv2.BORDER_REPLICATE)
        alpha = cv2.GaussianBlur(np.pad(layers[..., 3], 2), (0, 0), rng.uniform(0.4, 1.0))
        self._layers[..., 3] = np.pad(alpha[1:-1, 1:-1], 1)
        self.bends = np.zeros((_KNOTS, _KNOTS, 2), np.float32)  # in sides

    def paste(
        self,
        image: np.ndarray,
        truth: np.ndarray,
        placing: Placing,
        is_wanted: bool,
        streak: tuple[float, float] = (0, 0),
    ) -> None:
        """Draw it, blurred along `streak`. Its pixels in `truth` are set to `is_wanted`."""
        x, y, side, angle = placing
        rows, columns = self._layers.shape[:2]
        zoom = side / math.sqrt(rows * columns)
        reach = 0.55 * zoom * math.hypot(rows, columns) + 2
        left, top = max(int(x - reach), 0), max(int(y - reach), 0)
        window = np.s_[top : max(int(y + reach), 0), left : max(int(x + reach), 0)]
        height, width = truth[window].shape
        if not (height and width):
            return
        # Where each pixel comes from is found on a coarse grid, and interpolated.
        places = (np.arange(16) + 0.5) / 16
        across, down = np.meshgrid(left + places * width - x, top + places * height - y)
        cos, sin = math.cos(angle) / zoom, math.sin(angle) / zoom
        sources = np.dstack([cos * across + sin * down, cos * down - sin * across])
        sources += cv2.resize(self.bends, (16, 16), interpolation=cv2.INTER_CUBIC) * side / zoom
        sources = cv2.resize(np.float32(np.add(sources, (columns / 2, rows / 2))), (width, height))
        layers = cv2.remap(
            self._layers, sources, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        layers = cv2.blur(layers, [int(abs(length)) | 1 for length in streak])
        alpha = layers[..., 3] / np.float32(255)
        colours = cv2.cvtColor(layers, cv2.COLOR_RGBA2RGB)
        image[window] = cv2.blendLinear(colours, image[window], alpha, 1 - alpha)
        truth[window][alpha > 0.5] = is_wanted
