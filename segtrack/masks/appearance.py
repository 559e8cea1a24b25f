"""What an object looks like against its surroundings, learned from the picture itself."""

from typing import NamedTuple

import cv2
import numpy as np

from segtrack.core.ridge import solve_ridge, sum_products
from segtrack.masks.networks import CELLS
from segtrack.masks.window import View

_LEVEL_BITS = 4  # of each channel, in a colour's bin
_RARE = 2e-4  # a colour with less than this share of both histograms says little
_RIDGE = 0.5


class Descriptors(NamedTuple):
    """What a view shows in each place."""

    bins: np.ndarray  # (CELLS, CELLS): the bins of the colours
    features: np.ndarray  # (features, side, side) float32, on a coarser grid; the last is 1

    @classmethod
    def of(cls, view: View) -> "Descriptors":
        red, green, blue = (view.colours >> 8 - _LEVEL_BITS).astype(np.intp).transpose(2, 0, 1)
        _, (finer,), (coarser,) = view.features
        parts = [finer, coarser.repeat(2, 1).repeat(2, 2), np.ones_like(finer[:1])]
        return cls((red << _LEVEL_BITS | green) << _LEVEL_BITS | blue, np.concatenate(parts))


class MaskAppearance(NamedTuple):
    """A colour histogram for each side, and a linear classifier of the encoder's features.

    The classifier is fitted by ridge regression, to 1 on the object and -1 around it. All the
    fields are means, so two appearances can be blended.
    """

    histograms: np.ndarray  # (2, bins): the object's, and its surroundings'
    moments: np.ndarray  # (features, features): the mean of their products, on both sides together
    contrast: np.ndarray  # (features,): their mean on the object, less that around it

    @classmethod
    def learned(
        cls, samples: Descriptors, inside: np.ndarray, outside: np.ndarray
    ) -> "MaskAppearance":
        """`inside` and `outside` are (CELLS, CELLS) float32 weights. Both sides count alike."""
        sides = [weights / (weights.sum() + np.float32(1e-6)) for weights in (inside, outside)]
        bins = samples.bins.ravel()
        histograms = [np.bincount(bins, side.ravel(), 8**_LEVEL_BITS) for side in sides]
        count, side, _ = samples.features.shape
        own, other = (
            cv2.resize(weights, (side, side), interpolation=cv2.INTER_AREA).ravel()
            * (CELLS / side) ** 2
            for weights in sides
        )
        features = samples.features.reshape(count, -1)
        contrast = np.einsum("fs,s->f", features, own - other)
        return cls(np.array(histograms, np.float32), sum_products(features, own + other), contrast)

    def blended(self, newer: "MaskAppearance", rate: float) -> "MaskAppearance":
        return MaskAppearance(
            *(old + rate * (new - old) for old, new in zip(self, newer, strict=True))
        )

    def classifier(self) -> "Classifier":
        own, other = self.histograms
        weights = solve_ridge(self.moments, self.contrast, _RIDGE)
        return Classifier((own - other) / (own + other + _RARE), weights)


class Classifier(NamedTuple):
    of_colours: np.ndarray  # (bins,)
    weights: np.ndarray  # (features,)

    def likeness(self, samples: Descriptors) -> tuple[np.ndarray, np.ndarray]:
        """By colour and by features, (CELLS, CELLS): about 1 if like the object, and -1 if not."""
        coarse = np.einsum("f,fyx->yx", self.weights, samples.features)
        return self.of_colours[samples.bins], cv2.resize(coarse, (CELLS, CELLS))
