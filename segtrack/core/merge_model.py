"""The merge model: a network of two hidden layers, which says how likely an edge is a boundary."""

from typing import Any, NamedTuple

import numpy as np

from segtrack.core import lanes
from segtrack.core.jit import inlined
from segtrack.core.merge_inputs import INPUTS

FIRST_UNITS, SECOND_UNITS = 64, 16  # multiples of lanes.WIDTH
# Inputs are taken a vector at a time. The model does not read the spare places.
PADDED_INPUTS = -(-INPUTS // lanes.WIDTH) * lanes.WIDTH
SCRATCH = PADDED_INPUTS + FIRST_UNITS
_ALL_FIRST, _ALL_SECOND = (tuple(range(0, n, lanes.WIDTH)) for n in (FIRST_UNITS, SECOND_UNITS))


class MergeModel(NamedTuple):
    """Float32 arrays of SHAPES. A hidden layer is max(values @ weights + biases, 0)."""

    first_weights: np.ndarray  # a row for each of INPUT_NAMES, whose base-2 logarithms it takes
    first_biases: np.ndarray
    second_weights: np.ndarray
    second_biases: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray


SHAPES = {
    "first_weights": (INPUTS, FIRST_UNITS),
    "first_biases": (FIRST_UNITS,),
    "second_weights": (FIRST_UNITS, SECOND_UNITS),
    "second_biases": (SECOND_UNITS,),
    "output_weights": (SECOND_UNITS,),
    "output_bias": (1,),
}


@inlined
def take_logarithms(inputs: np.ndarray) -> None:
    """In place, turn the first PADDED_INPUTS values into their base-2 logarithms, to 0.01."""
    for first in range(0, PADDED_INPUTS, lanes.WIDTH):
        lanes.store(inputs, first, lanes.rough_log2(lanes.load_one(inputs, first)))


@inlined
def predict(model: MergeModel, scratch: np.ndarray) -> float:
    """The log-odds that people would put an edge's two regions in different segments.

    `scratch` is (SCRATCH,) float32, and starts with the logarithms of the inputs.
    """
    first = _layer(scratch, 0, INPUTS, model.first_weights, model.first_biases, _ALL_FIRST)
    lanes.store(scratch, PADDED_INPUTS, first)
    weights, biases = model.second_weights, model.second_biases
    second = _layer(scratch, PADDED_INPUTS, FIRST_UNITS, weights, biases, _ALL_SECOND)
    odds = lanes.total(second * lanes.load(model.output_weights, 0, _ALL_SECOND))
    return odds + model.output_bias[0]


@inlined
def _layer(
    values: np.ndarray,
    start: int,
    count: int,
    weights: np.ndarray,
    biases: np.ndarray,
    units: tuple[int, ...],
) -> Any:
    """A hidden layer, of the `count` values from `start` on. `units` has each vector's first."""
    width = len(units) * lanes.WIDTH
    a = lanes.load(biases, 0, units)
    b = c = d = lanes.zeros_like(a)
    for row in range(0, count - 3, 4):  # four sums, so that none waits on the adder
        a = a + lanes.load(weights, row * width, units) * values[start + row]
        b = b + lanes.load(weights, (row + 1) * width, units) * values[start + row + 1]
        c = c + lanes.load(weights, (row + 2) * width, units) * values[start + row + 2]
        d = d + lanes.load(weights, (row + 3) * width, units) * values[start + row + 3]
    for row in range(count - count % 4, count):
        a = a + lanes.load(weights, row * width, units) * values[start + row]
    return lanes.maximum((a + b) + (c + d), 0)
