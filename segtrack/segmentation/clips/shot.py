"""The frames between two cuts: what they share, and where each one's pixels were in the last."""

import cv2
import numpy as np

from segtrack.core.climb import Features
from segtrack.core.frame_pairs import BLOCK, trace_regions
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.clips.identities import Identities
from segtrack.segmentation.clips.modes import HeldPicture
from segtrack.segmentation.filtering import make_features, make_window
from segtrack.segmentation.pixels import Layout, Pixels
from segtrack.segmentation.plain import PlainRegions
from segtrack.segmentation.scale import cell_size
from segtrack.segmentation.statistics import ImageStatistics, estimate_statistics, take_sample

# A pixel is new if it differs from its source by more than both so many range bandwidths, and so
# many hundredths of the data's spread.
_NOISE_REACH, _LEAST_REACH = 2.5, 8.0
_LEAST_TRACED = 0.5  # of the pixels; with fewer, there was a cut
_SMALL_CHANGE = 0.25  # of the blocks; with no more, the statistics still hold
_MOST_DRIFT = 0.2  # they are also kept until a frame's own differ by this share
_FLOW_PIXELS, _LEAST_FLOW_SIDE = 2**15, 32
_STRIDE = 4


class Shot:
    """
    Attributes:
        labels: The latest regions, (depth, height, width), which the caller keeps up to date.
        last_frame: Likewise, the number of their frame.
    """

    _reach: float  # in range bandwidths
    _grey: np.ndarray  # of the latest frame
    _ever_changed: np.ndarray  # the blocks that have, since the statistics were last estimated

    def __init__(
        self,
        pixels: Pixels,
        layout: Layout,
        options: SegmentOptions,
        before: ImageStatistics | None,
    ) -> None:
        self.layout, self._options, self._window = layout, options, make_window(layout, options)
        self._hold(pixels, self._estimate(pixels, before))
        self.labels = np.zeros(layout.volume_shape, np.int32)
        self.last_frame, self.identities = 0, Identities()
        self._old = self._new = self.picture.features
        self._flow = np.zeros((*self.picture.changed.shape[1:], 2), np.int32)

    def advance(self, pixels: Pixels) -> bool:
        """Take the next frame, unless it comes after a cut."""
        old, new = self.picture.features, self._features(pixels)
        grey = _grey(new, self.statistics)
        flow = _find_flow(self._grey, grey, self.layout)
        if _share_traced(old, new, flow, self._reach) < _LEAST_TRACED:
            return False
        self.picture.advance(new)
        changed = self.picture.changed
        self._old, self._new, self._grey = old, new, grey
        self._flow = flow * np.atleast_3d(changed.any(0))
        self._ever_changed |= changed
        if self._ever_changed.mean() > _SMALL_CHANGE:
            self._ever_changed[:] = False
            if not _are_alike(self.statistics, own := self._estimate(pixels, self.statistics)):
                self._hold(pixels, own)
        return True

    def trace(self, plain: PlainRegions) -> tuple[np.ndarray, np.ndarray]:
        """See `trace_regions`."""
        return trace_regions(
            self._old,
            self.labels,
            self._new,
            plain.labels,
            plain.count,
            self._flow,
            self._reach,
            _STRIDE,
        )

    def _estimate(self, pixels: Pixels, before: ImageStatistics | None) -> ImageStatistics:
        """A clip keeps its white level, even over a cut."""
        samples, encoding = [take_sample(pixels, self.layout)], before.encoding if before else None
        return estimate_statistics(samples, self.layout, self._options, encoding)

    def _features(self, pixels: Pixels) -> Features:
        return make_features(pixels, self.statistics, self._window, self._options.threads)

    def _hold(self, pixels: Pixels, statistics: ImageStatistics) -> None:
        self.statistics = statistics
        self._reach = max(
            _NOISE_REACH, _LEAST_REACH * (statistics.units / statistics.bandwidth).min()
        )
        self.picture = HeldPicture(self._features(pixels), self._window, self._options)
        self._grey = _grey(self.picture.features, statistics)
        self._ever_changed = ~self.picture.changed


def _are_alike(kept: ImageStatistics, own: ImageStatistics) -> bool:
    ratios = np.concatenate([own.bandwidth / kept.bandwidth, own.units / kept.units])
    is_near = np.abs(np.log(ratios)).max() < _MOST_DRIFT
    return bool(is_near) and cell_size(kept.scale) == cell_size(own.scale)


def _grey(features: Features, statistics: ImageStatistics) -> np.ndarray:
    """A small 8-bit picture of the lightness; for a volume, of its middle slice."""
    depth, height, width = features.shape
    zoom = min(1, (_FLOW_PIXELS / height / width) ** 0.5)
    size = [max(round(zoom * side), _LEAST_FLOW_SIDE) for side in (width, height)]
    lightness = np.zeros(size[::-1])
    for band in np.flatnonzero(statistics.axes[0]):
        fine = cv2.resize(features.values[band, depth // 2], [2 * side for side in size])
        values = cv2.resize(fine, size) * statistics.bandwidth[band] - statistics.centre[band]
        lightness += values * statistics.axes[0, band] / statistics.units[band]
    return (128 + 1.5 * lightness).clip(0, 255).astype(np.uint8)  # data spread over about 100


def _find_flow(old: np.ndarray, new: np.ndarray, layout: Layout) -> np.ndarray:
    """From two `_grey` pictures, as `trace_regions` takes it."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    finder.setFinestScale(0)
    finder.setPatchStride(6)
    size = np.array(layout.volume_shape[:0:-1])
    flow = cv2.resize(finder.calc(new, old, None), -(-size // BLOCK))
    return np.rint(flow * size / new.shape[::-1]).astype(np.int32)


def _share_traced(old: Features, new: Features, flow: np.ndarray, reach: float) -> float:
    """By the first pixel of every other block."""
    (_, height, width), step, flow = new.shape, 2 * BLOCK, flow[::2, ::2]
    y, x = np.mgrid[:height:step, :width:step]
    from_y, from_x = (y + flow[..., 1]).clip(0, height - 1), (x + flow[..., 0]).clip(0, width - 1)
    gaps = old.values[:, :, from_y, from_x] - new.values[:, :, ::step, ::step]
    return float((np.linalg.norm(gaps.astype(float), axis=0) < reach).mean())
