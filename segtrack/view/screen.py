"""Pictures for the page, in the bands and with the contrast that it asks for."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from segtrack.drawing.regions import display_range, to_rgb
from segtrack.errors import DataError
from segtrack.io.description import RGB, Description


class Look(NamedTuple):
    """How the eye is helped. It changes no result."""

    bands: tuple[int, ...] = ()  # one for grey, or those for red, green and blue; from 0
    contrast: float = 0.0  # each 1 doubles it
    black: float = 0.0  # the share of the usual range that is lost in black


class Pictures(Protocol):
    """The frames of a clip, the slices of a volume, or one picture."""

    def describe(self) -> dict[str, Any]: ...

    def encoded(self, index: int, look: Look, is_full: bool) -> tuple[bytes, str]:
        """And its media type. Unless it `is_full`, it may be shrunk."""


class Screen:
    """Colour keeps its balance. Any other band is stretched alone, so that a faint one shows."""

    def __init__(self, sample: np.ndarray, description: Description, *, is_still: bool) -> None:
        """`sample` is (rows, columns, bands)."""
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
        return {"bands": self.names, "usual_bands": self.usual}

    def show(self, image: np.ndarray, look: Look) -> np.ndarray:
        """8-bit RGB, with hidden pixels in black."""
        image, bands = np.ma.atleast_3d(image), look.bands or self.usual
        if len(bands) not in (1, 3) or not all(0 <= band < len(self.names) for band in bands):
            raise DataError(f"show one band or three, of the {len(self.names)} that there are")
        if bands == self.usual and self._colour_limits:
            colour = (
                image.data if image.shape[2] == 3 and bands == (0, 1, 2) else image.data[..., bands]
            )
            picture = to_rgb(colour, _adjusted(self._colour_limits, look))
        else:
            planes = [to_rgb(image.data[..., b], _adjusted(self._limits[b], look)) for b in bands]
            picture = planes[0] if len(bands) == 1 else np.dstack([one[..., 0] for one in planes])
        if np.ma.is_masked(image):
            picture[np.ma.getmaskarray(image).any(2)] = 0
        return picture


def _stretched(band: np.ndarray) -> tuple[float, float]:
    """Even in 8 bits, of which a microscope often fills only a few."""
    stride = max(1, max(band.shape) // 1024)
    return display_range(band[::stride, ::stride].astype(float))


def _adjusted(limits: tuple[float, float], look: Look) -> tuple[float, float]:
    low, high = limits
    black = low + look.black * (high - low)
    return black, black + (high - low) * (1 - look.black) / 2**look.contrast
