"""What a tracker reports, and what a detector gives it."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from segtrack.shapes import Box, Outline, Point, centre_of

State = Literal["tracked", "occluded", "lost"]


@dataclass(frozen=True, repr=False)
class Target:
    """One target in one frame.

    Attributes:
        box: Zero-based (x, y, width, height) in pixels, or None when the target is lost.
        score: From 0 to 1: the overlap (IoU) with the true box that can be expected.
        state: "tracked"; "occluded", when the box is a guess; or "lost".
        id: From 1. It stays the same through occlusion and loss.
        name: The name that it was started with, if any.
        outline: Its pixels, if it is being outlined; see `mask` and `area`.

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

    @property
    def center(self) -> Point | None:
        """(x, y) in pixels, or None when the target is lost."""
        return centre_of(self.box) if self.box else None

    @property
    def mask(self) -> np.ndarray | None:
        """(height, width) bool: its pixels in the whole frame, if it is being outlined."""
        return None if self.outline is None else self.outline.mask

    @property
    def area(self) -> int | None:
        """The number of those pixels."""
        return None if self.outline is None else int(np.count_nonzero(self.outline.pixels))

    def __repr__(self) -> str:
        box = self.box and tuple(round(value, 1) for value in self.box)
        return f"Target({self.id}, {self.state}, box={box}, score={self.score:.2f})"


@dataclass(frozen=True)
class Detection:
    """Something that a detector found in one frame.

    Attributes:
        box: Zero-based (x, y, width, height), in the source's pixels.
        outline: Its pixels, if the detector knows them.

    Example:
        >>> segtrack.Detection((10, 20, 30, 40))
        Detection(box=(10, 20, 30, 40))
    """

    box: Box
    outline: Outline | None = field(default=None, repr=False, compare=False)
