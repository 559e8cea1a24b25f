"""An object's score: the chance that it matches a true object, with an IoU above a half.

A small perceptron judges by how firmly the centre network marked the object, how well its pixels
agree on one centre, and its shape. `scripts/fit_objects.py` fits it.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segtrack.core import votes
from segtrack.errors import DataError

SHIPPED = Path(__file__).with_name("score_model.npz")


def describe_objects(
    sums: np.ndarray, shown: np.ndarray, borders: np.ndarray, is_volume: bool
) -> dict[str, np.ndarray]:
    """The model's inputs, from `sum_evidence`. Lengths are in working pixels.

    `shown` is how many of an object's pixels lie in the image, and not in its mirrored margin.
    `borders` is along how many axes it touches the image's edge.
    """
    axes, pixels = 2 + is_volume, sums[:, votes.PIXELS]
    means = sums / pixels[:, None]
    centre, target = (means[:, first : first + 3] for first in (votes.PLACE, votes.TARGET))

    def deviation(mean: np.ndarray, column: int) -> np.ndarray:
        return np.sqrt((means[:, column] - (mean**2).sum(1)).clip(0) + 0.1)

    # Of a disc or a ball of that size.
    radius = (pixels / (4 / 3 * np.pi if is_volume else np.pi)) ** (1 / axes)
    free, shared = sums[:, votes.FREE_SIDES], sums[:, votes.SHARED_SIDES]
    return {
        "radius": np.log(radius),
        "doubt": np.log(1.001 - means[:, votes.CHANCE]),
        "odds": np.log(means[:, votes.ODDS] + 0.1),
        "edge": np.log((sums[:, votes.FALL] + 1) / (free + 1)),
        "scatter": np.log(deviation(target, votes.TARGET_SQUARED) / radius),
        "offset": np.log((np.linalg.norm(target - centre, axis=1) + 0.3) / radius),
        "elongation": np.log(deviation(centre, votes.PLACE_SQUARED) / radius),
        "outline": np.log((free + shared + 1) * radius / pixels),
        "shared": shared / (free + shared + 1),
        "shown": (shown / pixels).clip(max=1),
        "on a side": borders.clip(max=1),
        "in a corner": borders > axes - 1,
        "volume": np.full(len(sums), float(is_volume)),
    }


class ScoreModel(NamedTuple):
    inputs: np.ndarray  # their names
    first_weights: np.ndarray  # (inputs, hidden units)
    first_biases: np.ndarray
    last_weights: np.ndarray  # (hidden units,)
    last_bias: np.ndarray

    def chances(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
        if list(inputs) != self.inputs.tolist():
            raise DataError(
                f"{SHIPPED} and the code differ in their inputs: fit it again with "
                "scripts/fit_objects.py"
            )
        hidden = np.tanh(
            np.column_stack([*inputs.values()]) @ self.first_weights + self.first_biases
        )
        return 1 / (1 + np.exp(-hidden @ self.last_weights - self.last_bias))


@functools.cache
def load_score_model() -> ScoreModel:
    with np.load(SHIPPED) as file:
        return ScoreModel(**file)
