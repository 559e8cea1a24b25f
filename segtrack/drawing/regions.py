"""Pictures of images and of their regions."""

import cv2
import numpy as np

NOTEBOOK_SIDE = 1024  # the longest side of a result's picture in a notebook
_BOUNDARY = (255, 230, 0)
_SHADOW = 0.45
_SIDE_PER_LINE_PIXEL = 1400


def display_range(image: np.ndarray, valid: np.ndarray | None = None) -> tuple[float, float]:
    """The values to show as black and white: all of 8 bits, or else all but the outliers."""
    if image.dtype == np.uint8:
        return 0.0, 255.0
    stride = max(1, max(image.shape[:2]) // 512)
    sample = image[::stride, ::stride]
    sample = sample if valid is None else sample[valid[::stride, ::stride]]
    sample = np.ma.compressed(sample).astype(float)
    sample = sample[np.isfinite(sample)]
    if not sample.size:
        return 0.0, 1.0
    low, high = np.quantile(sample, [0.002, 0.998])
    low, high = (low, high) if high > low else (sample.min(), sample.max())
    return float(low), float(high if high > low else low + max(1, abs(low)))


def to_rgb(image: np.ndarray, limits: tuple[float, float] | None = None) -> np.ndarray:
    """Return a new 8-bit RGB picture of the first three bands; of two, in magenta and green."""
    image = np.atleast_3d(image)
    image = image[..., [0, 1, 0]] if image.shape[2] == 2 else image[..., :3]
    low, high = limits or display_range(image)
    if image.dtype != np.uint8 or (low, high) != (0, 255):
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = np.subtract(image, low, dtype=np.result_type(image.dtype, np.float32))
            image = (np.nan_to_num(scaled * (255 / (high - low))).clip(0, 255) + 0.5).astype(
                np.uint8
            )
    return np.array(image, order="C") if image.shape[2] == 3 else image.repeat(3, axis=2)


def line_width(shape: tuple[int, ...]) -> int:
    return 1 + max(shape) // _SIDE_PER_LINE_PIXEL


def boundary_mask(labels: np.ndarray) -> np.ndarray:
    """Mark each pixel whose label differs from that on its right or below."""
    edges = np.zeros(labels.shape, np.uint8)
    edges[:-1] = labels[:-1] != labels[1:]
    edges[:, :-1] |= labels[:, :-1] != labels[:, 1:]
    return edges


def draw_boundaries(image: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Outline the regions in yellow with a dark rim, which shows on any colour; masked is black."""
    picture = np.ascontiguousarray(to_rgb(image, display_range(image, labels != 0)))
    picture[labels == 0] = 0
    width = line_width(labels.shape)
    line = cv2.dilate(boundary_mask(labels), np.ones((width, width), np.uint8))
    rim = cv2.dilate(line, np.ones((2, 2), np.uint8)).astype(bool)
    picture[rim] = picture[rim] * _SHADOW
    picture[line.astype(bool)] = _BOUNDARY
    return picture


def draw_cutout(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Outline a mask on an 8-bit RGB picture, and dim what lies outside it."""
    dimmed = np.where(mask[..., None], picture, np.uint8(picture * _SHADOW))
    return draw_boundaries(dimmed, 1 + mask.view(np.uint8))


def encode_png(picture: np.ndarray) -> bytes:
    """Encode an RGB picture for a notebook or a page."""
    return cv2.imencode(".png", picture[..., ::-1])[1].tobytes()
