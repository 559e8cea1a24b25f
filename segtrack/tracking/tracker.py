"""The public tracker of one object, frame by frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segtrack import defaults
from segtrack.errors import DataError, UsageError, require_positive
from segtrack.shapes import Box, Outline, check_box
from segtrack.tracking.config import CONFIG, TrackerConfig
from segtrack.tracking.cues import check_cues
from segtrack.tracking.footage import Reel
from segtrack.tracking.kernel_tracker import KernelTracker
from segtrack.tracking.mask_tracker import MaskTracker
from segtrack.tracking.sampling import check_frame
from segtrack.tracking.target import Target

AnyTracker = KernelTracker | MaskTracker


class Tracker:
    """Follows one object by kernel-based mean shift, and says when it cannot.

    Args:
        frame: The first frame, (height, width[, channels]), of any real type. RGB and BGR both do,
            if later frames keep to the same.
        box: The object's zero-based (x, y, width, height), in pixels.
        mask: In place of the box, (height, width), true on the object.
        cues: What to search by: "color", "template" or both. "color" alone is the classic
            tracker's histogram.
        outline: Whether to follow the target's pixels, as `Target.mask`. Its box, score and state
            are then those of the mask.

    Example:
        >>> frame = np.zeros((60, 80), np.uint8)
        >>> frame[20:40, 10:30] = 255
        >>> segtrack.Tracker(frame, (10, 20, 20, 20)).target
        Target(1, tracked, box=(10.0, 20.0, 20.0, 20.0), score=1.00)
    """

    def __init__(
        self,
        frame: ArrayLike,
        box: Sequence[float] | None = None,
        *,
        mask: ArrayLike | None = None,
        cues: Sequence[str] = defaults.CUES,
        outline: bool = False,
    ) -> None:
        check_cues(cues)
        self._tracker, self._reel = start_tracker(frame, box, mask, cues, outline), Reel()
        self._reel.advance(check_frame(frame))

    @property
    def target(self) -> Target:
        """The latest `Target`; at first, that of the first frame."""
        return self._tracker.target

    def update(self, frame: ArrayLike, *, dt: float | None = None) -> Target:
        """Find the target in the next frame. Losing it is a state, never an exception.

        Args:
            frame: Of the same shape and type as the first.
            dt: The seconds since the frame before. Without it, there are 30 frames to a second.

        Returns:
            The target's box, score and state in this frame.

        Example:
            >>> frame = np.zeros((60, 80), np.uint8)
            >>> frame[20:40, 10:30] = 255
            >>> tracker = segtrack.Tracker(frame, (10, 20, 20, 20))
            >>> target = tracker.update(np.roll(frame, 4, axis=1), dt=1 / 60)
            >>> target.state, [round(place) for place in target.center]
            ('tracked', [24, 30])
        """
        image, dt = check_frame(frame), check_dt(dt)
        return self._tracker.update(self._reel.advance(image), dt)

    def __repr__(self) -> str:
        return f"Tracker({self.target!r})"


def check_dt(dt: float | None) -> float | None:
    if dt is not None:
        require_positive("dt", dt)
    return dt and float(dt)


def new_tracker(
    frame: np.ndarray,
    start: Box | Outline,
    cues: Sequence[str],
    outline: bool,
    config: TrackerConfig = CONFIG,
) -> AnyTracker:
    if outline:
        return MaskTracker(frame, start, cues)
    return KernelTracker(frame, start.box if isinstance(start, Outline) else start, cues, config)


def start_tracker(
    frame: ArrayLike, box: Any, mask: Any, cues: Sequence[str], outline: bool
) -> AnyTracker:
    """Start from a user's box or mask."""
    image = check_frame(frame)
    if (box is None) == (mask is None):
        raise UsageError("a tracker starts from a box or from a mask: give one of them")
    if mask is None:
        return new_tracker(image, check_box(box), cues, outline)
    if np.shape(mask) != image.shape[:2] or not np.any(mask):
        raise DataError(
            f"the mask must have the frame's shape, {image.shape[:2]}, and mark some pixels"
        )
    return new_tracker(image, Outline.from_mask(np.asarray(mask) != 0), cues, outline)
