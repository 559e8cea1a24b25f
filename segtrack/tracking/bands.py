"""Frames of two bands, or of many, as the three channels that the tracker sees."""

import numpy as np

_SAMPLED_SIDE = 256
_LEAST_NOISE = 0.01  # of a band's range, for one that was drawn and has none


class BandMixer:
    """Deals the bands out to three channels, so that a target in any of them can be followed.

    Each band counts in units of its own noise, as measured in the first frame. So a dim channel is
    not drowned by a bright one, and an empty one adds little.
    """

    def __init__(self, first: np.ndarray) -> None:
        stride = -(-max(first.shape[:2]) // _SAMPLED_SIDE)
        rows = np.ma.masked_invalid(first[::stride].astype(float))
        values = rows.reshape(-1, rows.shape[2])
        steps = np.ma.abs(np.ma.diff(rows, axis=1)).reshape(-1, rows.shape[2])
        noise = np.ma.maximum(np.ma.median(steps, axis=0), _LEAST_NOISE * values.ptp(axis=0))
        gains = np.ma.filled(1 / np.ma.masked_equal(noise, 0), 0)
        bands = np.arange(len(gains))
        self._matrix = np.zeros((len(gains), 3), np.float32)
        self._matrix[bands, bands % 3] = gains
        if len(gains) == 2:
            self._matrix[:, 2] = gains / 2
        self._ground = np.ma.filled(np.ma.median(values, axis=0), 0).astype(np.float32)

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        return np.ma.filled(frame - self._ground, 0).astype(np.float32) @ self._matrix
