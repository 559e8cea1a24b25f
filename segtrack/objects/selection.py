"""Which of the objects that were found are kept, and how they are numbered."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from segtrack.errors import DataError
from segtrack.options.objects import DetectOptions
from segtrack.segmentation.table import Measures

Voxel = tuple[int, int, int]


class Request(NamedTuple):
    """The options, as they apply to one image.

    Attributes:
        band: The one to detect in, counted from 0; None for all.
        scale: The image's pixels to a pixel of its source, along a side. Sizes are the source's.
        excluded: The z, y and x of each pixel whose object is left out.
    """

    options: DetectOptions
    band: int | None = None
    scale: float = 1.0
    excluded: Sequence[Voxel] = ()

    @property
    def diameter(self) -> float | None:
        return None if self.options.diameter is None else self.options.diameter * self.scale

    def changed(self, **options: Any) -> "Request":
        return self._replace(options=DetectOptions.taken_from(self.options, **options))


class Candidates(NamedTuple):
    """`scores` and `is_cut` have a value for each label from 1."""

    measures: Measures
    scores: np.ndarray  # NaN for what no network found
    is_cut: np.ndarray  # by the mask


def touch_the_mask(
    labels: np.ndarray, count: int, valid: np.ndarray | None, gaps: np.ndarray
) -> np.ndarray:
    """For each label from 1, whether it is within `gaps`, along z, y and x, of a masked pixel."""
    touches = np.zeros(count + 1, bool)
    if valid is not None:
        from scipy import ndimage

        touches[labels[ndimage.maximum_filter(~valid, 2 * gaps + 1)]] = True
    return touches[1:]


def rule_out(
    scores: np.ndarray, labels: np.ndarray, excluded: Sequence[Voxel], corner: Any = 0
) -> None:
    """Give the objects under these pixels a score that never passes, even as a part of a mean.

    `labels` may be of a tile, which starts at `corner`.
    """
    voxels = np.array(excluded, int).reshape(-1, 3) - corner
    pointed = labels[*voxels[((voxels >= 0) & (voxels < labels.shape)).all(1)].T]
    scores[pointed[pointed > 0] - 1] = -np.inf


def select(
    candidates: Candidates, black: np.ndarray, request: Request, among: np.ndarray | bool = True
) -> tuple[np.ndarray, Candidates]:
    """Each label's new one, or 0; and those that are kept, numbered from the top of the image."""
    measures = candidates.measures
    kept = np.flatnonzero((measures.pixels > 0) & among)
    kept = kept[_pass(taken(candidates, kept), black, request)]
    corners = np.hstack([measures.lows[1:, :3], measures.highs[1:, :3]])[kept]
    kept = kept[np.lexsort(corners.T[::-1])]
    lookup = np.zeros(len(measures.sums), np.int32)
    lookup[kept + 1] = np.arange(1, len(kept) + 1)
    return lookup, taken(candidates, kept)


def taken(candidates: Candidates, indices: np.ndarray) -> Candidates:
    measures, scores, is_cut = candidates
    rows = np.append(0, indices + 1)
    return Candidates(
        Measures(*(part[rows] for part in measures)), scores[indices], is_cut[indices]
    )


def _pass(candidates: Candidates, black: np.ndarray, request: Request) -> np.ndarray:
    options, means = request.options, candidates.measures.moments()[0] + black
    sizes = candidates.measures.pixels / request.scale**2
    passes = ~(candidates.scores < options.min_score)
    passes &= (sizes >= (options.min_size or 0)) & (sizes <= (options.max_size or np.inf))
    brightness = means.mean(1) if request.band is None else means[:, request.band]
    if options.min_brightness is not None:
        passes &= brightness >= options.min_brightness
    if options.max_brightness is not None:
        passes &= brightness <= options.max_brightness
    if (colour := options.wanted_colour) is not None:
        if len(colour) != means.shape[1]:
            raise DataError(f"color has {len(colour)} values for {means.shape[1]} bands")
        passes &= np.linalg.norm(means - colour, axis=1) <= options.color_tolerance
    return passes
