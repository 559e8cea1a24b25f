"""What a tracker reports."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np

from segtrack.shapes import Box, Outline, Point, centre_of

State = Literal["tracked", "occluded", "lost"]


@dataclass(frozen=True, repr=False)
class Target:
    """One target in one frame.

    Attributes:
        box: Zero-based (x, y, width, height) in pixels, or None when the target is lost.
        score: From 0 to 1: the overlap (IoU) with the true box that can be expected. Where
            a detector has found it, this is the detector's own score.
        state: "tracked"; "occluded", when the box is a guess; or "lost".
        id: From 1. It stays the same through occlusion and loss.
        name: The name that it was started with, if any.
        outline: Its pixels, if it is being outlined; see `mask` and `area`.
        category: Its class: the one that the detector has given it most often, if any.
        parent: The id of its mother, if it came from a division.
        means: Each band's mean within its mask. The track stage measures these.

    Example:
        >>> target = segtrack.Target((10, 20, 30, 40), 0.9, "tracked")
        >>> target.center
        (25.0, 40.0)
    """

    box: Box | None
    score: float
    state: State
    id: int = 1
    name: str = ""
    outline: Outline | None = field(default=None, compare=False)
    _: KW_ONLY
    category: str | int | None = None
    parent: int | None = None
    means: tuple[float, ...] = field(default=(), compare=False)

    @property
    def center(self) -> Point | None:
        """(x, y) in pixels: its mask's centroid, or else its box's middle. None when it is lost."""
        if self.outline and self.outline.area:
            return self.outline.centroid
        return centre_of(self.box) if self.box else None

    @property
    def mask(self) -> np.ndarray | None:
        """(height, width) bool: its pixels in the whole frame, if it is being outlined."""
        return None if self.outline is None else self.outline.mask

    @property
    def area(self) -> int | None:
        """The number of those pixels."""
        return None if self.outline is None else self.outline.area

    def __repr__(self) -> str:
        box = self.box and tuple(round(value, 1) for value in self.box)
        return f"Target({self.id}, {self.state}, box={box}, score={self.score:.2f})"
