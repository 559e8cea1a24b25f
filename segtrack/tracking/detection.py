"""Finding what moves before a fixed camera."""

import cv2
import numpy as np

from segtrack.drawing.regions import display_range, to_rgb

_HISTORY = 300  # frames over which the background is learned
_DEVIATIONS = 5.0
_GAP = 0.008  # of the frame's height: parts this close are one object


class MotionDetector:
    """Labels what differs from a mixture of Gaussians at each pixel, shadows aside."""

    def __init__(self) -> None:
        self._background = cv2.createBackgroundSubtractorMOG2(_HISTORY, _DEVIATIONS**2)
        self._limits: tuple[float, float] | None = None

    def label(self, image: np.ndarray) -> np.ndarray:
        is_first, self._limits = self._limits is None, self._limits or display_range(image)
        # The shadow test compares colours; in grey it would take every darker object for a shadow.
        picture = to_rgb(np.asarray(image), self._limits)
        has_colour = np.ptp(picture[::16, ::16], axis=2).any()
        moving = (self._background.apply(picture) > (127 if has_colour else 0)).astype(np.uint8)
        if is_first:
            return np.zeros(moving.shape, np.int32)
        gap = 2 * round(_GAP * len(moving)) + 1
        moving = cv2.morphologyEx(moving, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        moving = cv2.morphologyEx(
            moving,
            cv2.MORPH_CLOSE,
            cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (gap // 2 | 1, gap)),
        )
        return cv2.connectedComponents(moving)[1]
