"""Pictures for the page, in the bands and with the contrast that it asks for."""

from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from segtrack.drawing.regions import display_range, encode_png
from segtrack.errors import DataError
from segtrack.io.description import RGB, Description

Encoded = tuple[bytes, str]  # with its media type

_STILL_SIDE, _FRAME_SIDE = 2048, 1280  # of a preview


class Look(NamedTuple):
    """How the eye is helped. It changes no result."""

    bands: tuple[int, ...] = ()  # one for grey, or those for red, green and blue; from 0
    contrast: float = 0.0  # each 1 doubles it
    black: float = 0.0  # the share of the usual range that is lost in black


class Pictures(Protocol):
    """The frames of a clip, the slices of a volume, or one picture."""

    def describe(self) -> dict[str, Any]: ...

    def encoded(self, index: int, look: Look, is_full: bool) -> Encoded: ...


class Screen:
    """Colour keeps its balance. Any other band is stretched alone, so that a faint one shows."""

    def __init__(self, sample: np.ndarray, description: Description, *, is_still: bool) -> None:
        """`sample` is (rows, columns, bands)."""
        self._is_still, self._side = is_still, _STILL_SIDE if is_still else _FRAME_SIDE
        count = sample.shape[2]
        own = [(band.name, band.role) for band in description.bands]
        own = own or [("", role) for role in (RGB if count == len(RGB) else [""] * count)]
        self.names = [name or role.title() or f"Band {n}" for n, (name, role) in enumerate(own, 1)]
        roles = [role for _, role in own]
        colour = [roles.index(role) for role in RGB if role in roles]
        self.usual = tuple({1: [0], 2: [0, 1, 0]}.get(count, [0, 1, 2]))
        self._limits = [_stretched(sample[..., band]) for band in range(count)]
        self._colour_limits = None
        if len(colour) == len(RGB):
            self.usual, self._colour_limits = tuple(colour), display_range(sample[..., colour])
            if is_still and sample.dtype == np.uint8:  # a clip may only be fading in
                self._colour_limits = 0, float(np.ma.filled(sample, 0).max(initial=1))

    def describe(self) -> dict[str, Any]:
        return {"bands": self.names, "usual_bands": self.usual, "preview_side": self._side}

    def encode(self, image: np.ndarray, look: Look, is_full: bool) -> Encoded:
        """Unless it `is_full`, a large picture is shrunk. Only a small still loses nothing."""
        picture, side = self._show(image, look), max(image.shape[:2])
        if self._is_still and side <= self._side:
            return encode_png(picture), "image/png"
        if side > self._side and not is_full:
            picture = _shrunk(picture, self._side / side)
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
        quality = [cv2.IMWRITE_JPEG_QUALITY, 96 if is_full else 88]
        return cv2.imencode(".jpg", picture, quality)[1].tobytes(), "image/jpeg"

    def _show(self, image: np.ndarray, look: Look) -> np.ndarray:
        """8-bit RGB, with hidden pixels in black."""
        values, bands = np.atleast_3d(np.ma.getdata(image)), look.bands or self.usual
        if len(bands) not in (1, 3) or not all(0 <= band < len(self.names) for band in bands):
            raise DataError(f"show one band or three, of the {len(self.names)} that there are")
        if bands == self.usual and self._colour_limits:
            colour = values[..., :3] if bands == (0, 1, 2) else values[..., bands]
            picture = _in_eight_bits(colour, self._colour_limits, look)
        else:
            planes = [_in_eight_bits(values[..., band], self._limits[band], look) for band in bands]
            picture = cv2.merge(planes * (3 // len(planes)))
        if np.ma.is_masked(image):
            picture = picture * ~np.atleast_3d(np.ma.getmaskarray(image)).any(2, keepdims=True)
        return picture


def _stretched(band: np.ndarray) -> tuple[float, float]:
    """Even in 8 bits, of which a microscope often fills only a few."""
    stride = max(1, max(band.shape) // 1024)
    return display_range(band[::stride, ::stride].astype(float))


def _in_eight_bits(values: np.ndarray, limits: tuple[float, float], look: Look) -> np.ndarray:
    """As `to_rgb` scales them, but quickly enough for a slider."""
    low, high = limits
    black = low + look.black * (high - low)
    gain = 255 * 2**look.contrast / ((high - low) * (1 - look.black))
    if values.dtype == np.uint8 and (black, gain) == (0, 1):
        return values
    if values.dtype not in (np.uint8, np.uint16):
        values, black = (
            np.nan_to_num(np.subtract(values, black, dtype=float).clip(0, 255 / gain)),
            0,
        )
    return cv2.addWeighted(values, gain, values, 0, -black * gain, dtype=cv2.CV_8U)


def _shrunk(picture: np.ndarray, scale: float) -> np.ndarray:
    """By halves, and then by interpolation, which is many times faster than averaging areas."""
    size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2 * size[1]:
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
    return cv2.resize(picture, size)
