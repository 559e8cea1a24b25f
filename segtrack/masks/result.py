"""The result of `cutout`."""

from dataclasses import dataclass, field

import numpy as np

from segtrack.drawing.regions import NOTEBOOK_SIDE, draw_cutout, encode_png, to_rgb
from segtrack.masks.matting import on_transparent
from segtrack.shapes import Box, Outline


@dataclass(frozen=True, repr=False, eq=False)
class Cutout:
    """An object's pixels in a picture, as `segtrack.cutout` returns them.

    Attributes:
        score: From 0 to 1: the overlap (IoU) with the true mask that can be expected. With several
            boxes, it is the least of theirs.

    Example:
        >>> disc = np.hypot(*np.mgrid[-30:30, -40:40]) < 15
        >>> cut = segtrack.cutout(disc, points=[(40, 30)])
        >>> cut.mask.shape, cut.mask[30, [10, 40]].tolist()
        ((60, 80), [False, True])
    """

    score: float
    _outline: Outline = field(kw_only=True)
    _picture: np.ndarray = field(kw_only=True)  # (height, width, 3) uint8 or uint16, red first
    _valid: np.ndarray | None = field(kw_only=True)  # false where the picture has no data

    @property
    def mask(self) -> np.ndarray:
        """(height, width) bool, true on the object."""
        return self._outline.mask

    @property
    def box(self) -> Box:
        """The mask's zero-based (x, y, width, height), in pixels."""
        return self._outline.box

    def rgba(self) -> np.ndarray:
        """Show the object alone on a transparent ground, with a soft edge.

        Returns:
            (height, width, 4): red, green, blue and alpha, at the picture's full size. It has 16
            bits if the picture is grey or colour and uses 16, and otherwise 8.

        Example:
            >>> disc = np.hypot(*np.mgrid[-30:30, -40:40]) < 15
            >>> rgba = segtrack.cutout(disc, box=(20, 10, 40, 40)).rgba()
            >>> rgba[30, 40].tolist(), rgba[0, 0].tolist()
            ([255, 255, 255, 255], [0, 0, 0, 0])
        """
        rgba = on_transparent(self._picture, [self._outline])
        return rgba if self._valid is None else rgba * self._valid[..., None]

    def overlay(self, longest_side: int | None = None) -> np.ndarray:
        """Outline the object on the picture, and dim the rest.

        Args:
            longest_side: Shrink it to at most this many pixels.

        Returns:
            An 8-bit RGB picture, (height, width, 3).

        Example:
            >>> disc = np.hypot(*np.mgrid[-30:30, -40:40]) < 15
            >>> segtrack.cutout(disc, points=[(40, 30)]).overlay().shape
            (60, 80, 3)
        """
        stride = -(-max(self._picture.shape[:2]) // longest_side) if longest_side else 1
        return draw_cutout(to_rgb(self._picture[::stride, ::stride]), self.mask[::stride, ::stride])

    def _repr_png_(self) -> bytes:
        return encode_png(self.overlay(NOTEBOOK_SIDE))

    def __repr__(self) -> str:
        return f"Cutout({np.count_nonzero(self._outline.pixels)} pixels, score={self.score:.2f})"
