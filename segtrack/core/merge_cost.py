"""An edge's cost: the log-odds that its two regions should stay apart."""

from typing import NamedTuple

import numpy as np

from segtrack.core import lanes
from segtrack.core import region_features as region
from segtrack.core.graph import LEANING, LENGTH, RegionGraph
from segtrack.core.jit import compiled, inlined
from segtrack.core.merge_inputs import INPUTS, describe_edge
from segtrack.core.merge_model import SCRATCH, MergeModel, predict, take_logarithms
from segtrack.core.size_cost import SizeCriterion, size_cost


class MergeCriterion(NamedTuple):
    """Everything that a cost depends on besides the edge and its two regions."""

    model: MergeModel
    extent: region.Extent
    even: SizeCriterion  # unless its size is 0, this takes the place of all the rest


@inlined
def edge_cost(
    regions: RegionGraph,
    features: np.ndarray,
    edge: int,
    criterion: MergeCriterion,
    scratch: np.ndarray,
) -> float:
    """`features` is the table of region features. `scratch`, (SCRATCH,) float32, is left starting
    with the logarithms of the model's inputs.
    """
    leaning = regions.edges[edge, LEANING] / regions.edges[edge, LENGTH]
    if criterion.even.size:
        return size_cost(regions, edge, criterion.even) + leaning
    a, b = np.uint64(regions.pairs[edge, 0]), np.uint64(regions.pairs[edge, 1])
    small, large = (a, b) if features[a, region.AREA] <= features[b, region.AREA] else (b, a)
    inputs = describe_edge(regions, edge, features, small, large, criterion.extent)
    lanes.store_numbers(scratch, inputs)
    take_logarithms(scratch)
    return predict(criterion.model, scratch) + leaning


@compiled
def describe_regions(regions: RegionGraph, extent: region.Extent) -> tuple[np.ndarray, np.ndarray]:
    """Return the table of outlines and that of region features, with a row for each label."""
    outlines = np.zeros((len(regions.moments), len(region.OUTLINE_SOURCES)))
    features = np.zeros((len(regions.moments), region.COLUMNS), np.float32)
    region.sum_outlines(regions, outlines)
    for label in range(len(features)):
        region.describe_region(regions, outlines, label, extent, features)
    return outlines, features


@compiled
def edge_costs(regions: RegionGraph, criterion: MergeCriterion) -> tuple[np.ndarray, np.ndarray]:
    """Return the logarithms of all edges' inputs, (edges, INPUTS), to fit on; and their costs."""
    _, features = describe_regions(regions, criterion.extent)
    logarithms = np.zeros((len(regions.pairs), SCRATCH), np.float32)
    costs = np.empty(len(regions.pairs), np.float32)
    for edge in range(len(costs)):
        costs[edge] = edge_cost(regions, features, edge, criterion, logarithms[edge])
    return logarithms[:, :INPUTS], costs
