"""A target's pixels, frame by frame: the regions near its box that look and lie as it did."""

import math

import cv2
import numpy as np

from segtrack.core.histograms import COLOUR_BINS, colour_bins
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.in_memory import segment_image
from segtrack.shapes import Box, Outline
from segtrack.tracking.pose import CellGrid, Pose
from segtrack.tracking.sampling import Sampler

_SAMPLES = 150  # along a square patch, whatever the target's size
_CONTEXT = 1.6  # the patch over the box
_REGIONS = SegmentOptions(spatial_bandwidth=4, min_size=10, threads=1)
_CUTS = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5)  # the levels of the hierarchy over which votes are pooled
_RATE = 0.1  # at which the colour histograms learn
# Votes are in log-odds: colour, lying where the outline last lay, and lying within the box.
_COLOUR, _PLACE, _BOX, _BIAS = 0.8, 2.0, 0.4, -0.2
_MOST_ODDS = 2.5  # that any one colour can give
_PLACE_BLUR = 0.04 * _SAMPLES / _CONTEXT
_SPILL = 0.1  # a region with this share outside the first box is as likely ground as not


class Outliner:
    def __init__(
        self, sampler: Sampler, image: np.ndarray, box: Box, known: Outline | None
    ) -> None:
        self._sampler, self._shape = sampler, (image.shape[0], image.shape[1])
        aspect = math.sqrt(min(max(box[2] / box[3], 1 / 6), 6))
        columns, rows = round(_SAMPLES * aspect), round(_SAMPLES / aspect)
        self._grid = CellGrid(columns, rows, columns / _CONTEXT, rows / _CONTEXT)
        across, down = (np.abs(np.linspace(-_CONTEXT, _CONTEXT, n)) for n in (columns, rows))
        self._away = np.maximum(across, down[:, None])  # 1 on the box
        self._round = np.hypot(across, down[:, None])
        self._histograms = np.zeros((2, COLOUR_BINS))

        patch = self._patch(image, box)
        if known is None:
            inside = self._from_box(patch)
        else:
            inside = np.zeros((rows, columns), bool)
            placed = known.resampled(
                (
                    (columns - self._grid.width) / 2,
                    (rows - self._grid.height) / 2,
                    self._grid.width,
                    self._grid.height,
                ),
                (rows, columns),
            )
            inside[placed.window] = placed.pixels
        self._keep(patch, inside, 1.0)
        self.first = known or self._to_frame(inside, box)

    def follow(self, image: np.ndarray, box: Box) -> Outline:
        patch = self._patch(image, box)
        before = cv2.GaussianBlur(self._inside.astype(np.float32), (0, 0), _PLACE_BLUR) * 2 - 1
        votes = (
            _COLOUR * self._colour_odds(patch)
            + _PLACE * before
            + _BOX * np.clip((1.05 - self._away) / 0.25, -4, 0.5)
        )
        inside = self._choose(_pool(_cuts(patch), votes) + _BIAS > 0)
        self._keep(patch, inside, _RATE)
        return self._to_frame(inside, box)

    def _patch(self, image: np.ndarray, box: Box) -> np.ndarray:
        return self._sampler.patch(image, Pose.from_box(box), self._grid, 1)

    def _from_box(self, patch: np.ndarray) -> np.ndarray:
        """What lies outside the box is ground, and so is what looks like it or joins it."""
        cuts = _cuts(patch)
        outside = self._away > 1.03
        enclosed = np.mean(
            [(1 - _means(labels, outside) / _SPILL).clip(-1)[labels] for labels in cuts], axis=0
        )
        prior = enclosed + 0.5 * _pool(cuts, 1 - self._round) + _BIAS
        self._keep(patch, self._choose((prior > 0) & ~outside), 1.0)
        return self._choose((prior + 0.3 * _pool(cuts, self._colour_odds(patch)) > 0) & ~outside)

    def _choose(self, inside: np.ndarray) -> np.ndarray:
        """Drop specks; and if nothing is left, fall back on the ellipse in the box."""
        _, parts, stats, _ = cv2.connectedComponentsWithStats(inside.astype(np.uint8))
        areas = np.append(0, stats[1:, cv2.CC_STAT_AREA])
        return (areas > 0.1 * areas.max())[parts] if areas.any() else self._round < 1

    def _colour_odds(self, patch: np.ndarray) -> np.ndarray:
        own, other = self._histograms[:, _coarse_bins(patch)] + 1e-4
        return np.log(own / other).clip(-_MOST_ODDS, _MOST_ODDS)

    def _keep(self, patch: np.ndarray, inside: np.ndarray, rate: float) -> None:
        bins = _coarse_bins(patch)
        for histogram, part in zip(self._histograms, (inside, ~inside), strict=True):
            histogram += rate * (
                np.bincount(bins[part], minlength=COLOUR_BINS) / max(part.sum(), 1) - histogram
            )
        self._inside = inside

    def _to_frame(self, inside: np.ndarray, box: Box) -> Outline:
        x, y, width, height = box
        margin = (_CONTEXT - 1) / 2
        area = (x - margin * width, y - margin * height, _CONTEXT * width, _CONTEXT * height)
        return Outline(0, 0, inside, inside.shape).resampled(area, self._shape).trimmed()


def _coarse_bins(patch: np.ndarray) -> np.ndarray:
    return colour_bins(patch & np.uint8(0xF0))


def _cuts(patch: np.ndarray) -> list[np.ndarray]:
    regions = segment_image(patch, None, _REGIONS)
    return [regions.cut(merge=merge).labels for merge in _CUTS]


def _means(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(labels.ravel(), values.ravel()) / np.bincount(labels.ravel()).clip(1)


def _pool(cuts: list[np.ndarray], votes: np.ndarray) -> np.ndarray:
    """Average the votes over each pixel's region, at several cuts of the hierarchy."""
    return np.mean([_means(labels, votes)[labels] for labels in cuts], axis=0)
