"""Pixel values to range values and back: CIELAB for colour, the data's own units otherwise."""

from dataclasses import dataclass

import cv2
import numpy as np

_WHITE_LEVELS: tuple[int, ...] = (1, 255, 1023, 4095, 16383, 65535)
# So many samples, or this share of them, may be hot pixels that lie past white.
_HOT_SAMPLES, _HOT_SHARE = 48, 1e-4


@dataclass(frozen=True)
class Encoding:
    """Fixed once for an image, clip or scene, so that all its parts are read alike."""

    color: str
    black: np.ndarray  # per band: subtracted first, so that float32 keeps the detail
    white: float = 1.0  # colour only
    eight_bit: bool = False  # colour that holds only 256 levels can use OpenCV's fast tables

    @property
    def origin(self) -> np.ndarray:
        """What to add to encoded values to get the range values that users see."""
        return self.black if self.color == "bands" else np.zeros(3)

    def encode(self, data: np.ndarray) -> np.ndarray:
        """Turn (rows, columns, bands) into float32 (bands, rows, columns)."""
        if self.color == "bands":
            planes = np.moveaxis(data, -1, 0)
            exact = np.result_type(data.dtype, np.float32)
            shifted = np.subtract(planes, self.black.astype(exact)[:, None, None], order="C")
            return shifted.astype(np.float32, copy=False)
        if self.eight_bit:
            if data.dtype != np.uint8:
                data = (
                    np.rint(np.multiply(data, 255 / self.white, dtype=np.float32))
                    .clip(0, 255)
                    .astype(np.uint8)
                )
            lab = cv2.cvtColor(
                data, cv2.COLOR_RGB2Lab if self.color == "rgb" else cv2.COLOR_BGR2Lab
            )
            planes = np.array(cv2.split(lab), np.float32)
            planes[0] *= 100 / 255  # OpenCV packs 8-bit Lab as L * 2.55, a + 128 and b + 128
            planes[1:] -= 128
            return planes
        from skimage.color import rgb2lab

        unit = np.subtract(data, self.black[0], dtype=np.result_type(data.dtype, np.float32))
        unit = (unit / max(self.white - self.black[0], 1e-30)).clip(-1e3, 1e3).astype(np.float32)
        return np.moveaxis(rgb2lab(unit if self.color == "rgb" else unit[..., ::-1]), -1, 0)

    def decode(self, planes: np.ndarray) -> np.ndarray:
        """The inverse of `encode`, as floats."""
        values = np.moveaxis(planes, 0, -1)
        if self.color == "bands":
            return values + self.black
        code = cv2.COLOR_Lab2RGB if self.color == "rgb" else cv2.COLOR_Lab2BGR
        black = float(self.black[0])
        return cv2.cvtColor(cv2.merge(list(planes)), code) * (self.white - black) + black


def count_past_whites(data: np.ndarray) -> np.ndarray:
    """How many samples there are, and then how many of them exceed each white level."""
    high = data.max(initial=0)
    past = [np.count_nonzero(data > level) if high > level else 0 for level in _WHITE_LEVELS[1:]]
    return np.array([data.size, *past])


def highest_but_hot(high: float, counts: np.ndarray) -> float:
    """The largest value, or the white level that only hot pixels exceed by these `counts`."""
    total, *past = counts.tolist()
    allowed = min(max(_HOT_SAMPLES, _HOT_SHARE * total), total // 100)
    for level, count in zip(_WHITE_LEVELS[1:], past, strict=True):
        if count <= allowed:
            return level if count else high
    return high


def choose_encoding(color: str, values: np.ndarray, high: float) -> Encoding:
    """Choose from a sample of pixels, (count, bands), and the largest value that is not hot."""
    if color == "bands":
        return Encoding(color, np.sort(values, axis=0)[len(values) // 2].astype(float))
    if values.dtype == np.uint8:
        return Encoding(color, np.zeros(3), 255.0, eight_bit=True)
    low, top = np.quantile(values.astype(float), [0.001, 0.999]).tolist()
    if low < -0.25 * top:
        return Encoding(color, np.full(3, low), max(top, low + np.spacing(abs(low))))
    if values.dtype.kind == "f":  # noise and sharpening push floats a little past white
        high = (top or high) / 1.5
        levels = _WHITE_LEVELS
    else:
        levels = _WHITE_LEVELS[1:]
    white = float(next((level for level in levels if high <= level), 1.5 * high))
    if values.dtype.kind != "f" and (is_usual := (values <= white).all(1)).any():
        values = values[is_usual]
    # 8-bit data that was scaled up, or shifted left, reads exactly as its 8-bit twin does.
    for twin in (white, (white + 1) * 255 / 256) if white > 255 else (white,):
        scaled = values.astype(float) * (255 / twin)
        slack = 0.501 * 255 / twin if twin > 255 else 1e-3
        if np.abs(scaled - np.rint(scaled).clip(0, 255)).max() <= slack and np.ptp(scaled) > 16:
            return Encoding(color, np.zeros(3), twin, eight_bit=True)
    return Encoding(color, np.zeros(3), white)
