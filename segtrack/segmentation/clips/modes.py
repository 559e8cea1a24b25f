"""Modes that are kept from frame to frame. Only what has changed climbs again.

A block of the picture that differs from the last frame by no more than noise is held as it was. So
its regions cannot flicker, and neither can the modes of the pixels that lie well inside such
blocks.
"""

import math

import cv2
import numpy as np

from segtrack.core import climb, frame_pairs
from segtrack.core.frame_pairs import BLOCK
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.filtering import climb_features

# In range bandwidths. The first is well under the link distance, so a held block leaves no seam.
_MEAN_CHANGE, _PIXEL_CHANGE = 0.25, 1.6


class HeldPicture:
    """The features of a clip's latest frame, with the climbs that were made in them."""

    def __init__(
        self, features: climb.Features, window: climb.Window, options: SegmentOptions
    ) -> None:
        self.features, self._window, self._options = features, window, options
        self.changed = np.ones(
            (features.shape[0], *-(-np.array(features.shape[1:]) // BLOCK)), bool
        )
        self._climbs = climb.Climbs.empty(features, 0)
        self._starts = np.zeros(0, np.uint32)
        self._paths = np.full(math.prod(features.shape), -1, np.int32)  # by their first pixels

    def advance(self, features: climb.Features) -> None:
        """Take the next frame's features, which are changed."""
        self.changed = frame_pairs.find_changes(
            self.features, features, _MEAN_CHANGE, _PIXEL_CHANGE
        )
        frame_pairs.hold_unchanged(self.features, features, self.changed)
        self.features = features

    def climb(self, starts: np.ndarray) -> climb.Climbs:
        """A path is kept unless a block has changed within a window's radius of its start."""
        known = self._paths[starts]
        is_stale = (known < 0) | self._near_changes().reshape(-1)[starts]
        fresh = climb_features(self.features, starts[is_stale], self._window, self._options)
        known[is_stale] = len(self._starts) + np.arange(len(fresh.steps))
        both = zip(self._climbs, fresh, strict=True)
        self._climbs = climb.Climbs(*(np.concatenate(pair, -1).take(known, -1) for pair in both))
        self._paths[self._starts] = -1
        self._paths[starts], self._starts = np.arange(len(starts)), starts
        return self._climbs

    def _near_changes(self) -> np.ndarray:
        """For each pixel. A volume's slices are taken together."""
        _, down, across = (2 * math.ceil(radius / BLOCK) + 1 for radius in self._window.radii)
        near = cv2.dilate(self.changed.any(0).view(np.uint8), np.ones((down, across), np.uint8))
        _, height, width = shape = self.features.shape
        near = near.view(bool).repeat(BLOCK, 1)[:, :width].repeat(BLOCK, 0)[:height]
        return np.broadcast_to(near, shape)
