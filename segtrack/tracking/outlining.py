"""A target's pixels, frame by frame: the regions near its box that look and lie as it did."""

import math

import cv2
import numpy as np

from segtrack.core.patches import COLOUR_BINS, colour_bins
from segtrack.segmentation.options import SegmentOptions
from segtrack.segmentation.result import Segmentation, segment_image
from segtrack.tracking.pose import Grid, Pose, Sampler
from segtrack.tracking.target import Box, Outline

_SAMPLES = 150  # along a square patch, whatever the target's size
_CONTEXT = 1.6  # the patch over the box
_REGIONS = SegmentOptions(spatial_bandwidth=4, min_size=10, threads=1)
class P:
    cuts = (0.0, 0.05, 0.15, 0.3, 0.5); wc = 1.0; wp = 1.0; wb = 1.0; rate = 0.1; blur = 0.04; bias = 0.0; wh = 1.0; ib = 0.0; soft = .15; clip = 2.5; flow = 1


class Outliner:
    def __init__(self, sampler: Sampler, image: np.ndarray, box: Box, known: Outline | None) -> None:
        self._sampler, self._shape = sampler, (image.shape[0], image.shape[1])
        aspect = math.sqrt(min(max(box[2] / box[3], 1 / 6), 6))
        columns, rows = round(_SAMPLES * aspect), round(_SAMPLES / aspect)
        self._grid = Grid(columns, rows, columns / _CONTEXT, rows / _CONTEXT)
        across, down = (np.abs(np.linspace(-_CONTEXT, _CONTEXT, n)) for n in (columns, rows))
        self._away = np.maximum(across, down[:, None])  # 1 on the box
        self._round = np.hypot(across, down[:, None])
        self._histograms = np.zeros((2, COLOUR_BINS))
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)

        patch = self._patch(image, box)
        if known is None:
            inside = self._from_box(patch)
        else:
            inside = np.zeros((rows, columns), bool)
            placed = known.resampled(((columns - self._grid.width) / 2, (rows - self._grid.height) / 2, self._grid.width, self._grid.height), (rows, columns))
            inside[placed.window] = placed.pixels
        self._keep(patch, inside, 1.0)
        self.outline = known or self._to_frame(inside, box)

    def follow(self, image: np.ndarray, box: Box) -> Outline:
        patch = self._patch(image, box)
        before = np.float32(self._inside)
        if P.flow:
            flow = self._flow.calc(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY), self._grey, None)
            flow += np.float32(np.dstack(np.indices(before.shape)[::-1]))
            before = cv2.remap(before, flow, None, cv2.INTER_LINEAR)
        place = cv2.GaussianBlur(before, (0, 0), P.blur * _SAMPLES / _CONTEXT) * 2 - 1
        votes = P.wc * self._colour_odds(patch) + 2 * P.wp * place + P.wb * np.clip((1.05 - self._away) / P.soft, -4, 0.5) + P.bias
        inside = self._choose(_pool(segment_image(patch, None, _REGIONS), votes) > 0)
        self._keep(patch, inside, P.rate)
        self.outline = self._to_frame(inside, box)
        return self.outline

    def _patch(self, image: np.ndarray, box: Box) -> np.ndarray:
        return self._sampler.patch(image, Pose.from_box(box), self._grid, 1)

    def _from_box(self, patch: np.ndarray) -> np.ndarray:
        """What lies outside the box is ground, and so is whatever looks like it or merges with it."""
        regions = segment_image(patch, None, _REGIONS)
        prior = np.where(self._away > 1.02, -3.0, 1.2 - self._round)
        inside = self._away < 1
        for _ in range(3):
            self._keep(patch, inside, 1.0)
            inside = self._choose((_pool(regions, prior + 0.5 * self._colour_odds(patch) + P.ib) > 0) & (self._away < 1.02))
        return inside

    def _choose(self, inside: np.ndarray) -> np.ndarray:
        """Drop specks; and if nothing is left, fall back on the ellipse in the box."""
        _, parts, stats, _ = cv2.connectedComponentsWithStats(np.uint8(inside))
        areas = np.append(0, stats[1:, cv2.CC_STAT_AREA])
        return (areas > 0.1 * areas.max())[parts] if areas.any() else self._round < 1

    def _colour_odds(self, patch: np.ndarray) -> np.ndarray:
        own, other = self._histograms[:, _coarse_bins(patch)] + 1e-4
        return np.log(own / other).clip(-P.clip, P.clip)

    def _keep(self, patch: np.ndarray, inside: np.ndarray, rate: float) -> None:
        bins = _coarse_bins(patch)
        for histogram, part in zip(self._histograms, (inside, ~inside), strict=True):
            histogram += rate * (np.bincount(bins[part], minlength=COLOUR_BINS) / max(part.sum(), 1) - histogram)
        self._inside, self._grey = inside, cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY)

    def _to_frame(self, inside: np.ndarray, box: Box) -> Outline:
        x, y, width, height = box
        margin = (_CONTEXT - 1) / 2
        area = (x - margin * width, y - margin * height, _CONTEXT * width, _CONTEXT * height)
        whole = Outline(0, 0, inside, inside.shape).resampled(area, self._shape)
        return Outline.from_mask(whole.pixels, whole.left, whole.top, self._shape)


def _coarse_bins(patch: np.ndarray) -> np.ndarray:
    return colour_bins(patch & np.uint8(0xF0))


def _pool(regions: Segmentation, votes: np.ndarray) -> np.ndarray:
    """Average the votes over each pixel's region, at several cuts of the hierarchy."""
    total = np.zeros(votes.shape)
    for merge in P.cuts:
        labels = regions.cut(merge=merge).labels
        total += (np.bincount(labels.ravel(), votes.ravel()) / np.bincount(labels.ravel()).clip(1))[labels] * (P.wh if merge else 1)
    return total
