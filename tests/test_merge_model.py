"""The region adjacency graph, the merge model and its file, against slow, obvious versions."""

import collections
from pathlib import Path

import cv2
import naive
import numpy as np
import pytest
from naive_merge import merge_inputs

import segtrack
from segtrack.core import graph, grouping, merging
from segtrack.core.feature_maps import FINE, HISTOGRAMS
from segtrack.core.graph_sums import build_graph
from segtrack.core.merge_cost import edge_costs
from segtrack.core.merge_inputs import INPUT_NAMES
from segtrack.core.merge_model import SHAPES, MergeModel
from segtrack.segmentation.hierarchy import make_criterion
from segtrack.segmentation.weights import SHIPPED, load_model


@pytest.fixture(scope="module")
def result(photo):
    return segtrack.segment(photo)


@pytest.mark.parametrize("zoom", [1, 4])
def test_the_graph_matches_plain_sums(photo, zoom):
    plain = segtrack.segment(cv2.resize(photo, (300 * zoom + 1, 200 * zoom + 1)))._plain
    regions, labels, maps = plain.graph(), plain.labels, plain.maps
    lengths = dict(
        zip(map(tuple, regions.pairs.tolist()), regions.edges[:, graph.LENGTH], strict=True)
    )
    assert lengths == naive.border_lengths(labels)
    band = plain.image.features.values[1] * maps.gain[1] - maps.shift[1]
    sums, squares = graph.band_columns(1)
    cell, (_, y, x) = maps.cell, np.indices(labels.shape)
    assert (cell > 1) == (zoom > 1)
    fine, bins = (part[0, y // cell, x // cell] for part in (maps.planes[FINE], maps.bins[0]))
    assert np.array_equal(regions.histograms[:, 7], np.bincount(labels.flat, bins.ravel() == 7))
    for column, values in (
        (sums, band),
        (squares, band**2),
        (graph.POSITIONS + 2, x),
        (graph.CHANNEL_SUMS, fine),
        (graph.MARK_SUMS, maps.marks[0, 0, y // cell, x // cell]),
    ):
        expected = np.bincount(labels.ravel(), values.ravel())
        assert np.allclose(regions.moments[:, column], expected, rtol=1e-4, atol=1e-2)
    assert np.array_equal(regions.histograms.sum(1), HISTOGRAMS * np.bincount(labels.ravel()))

    # A face between two pixels takes the gradient across the nearest face between two cells.
    steps = collections.Counter()
    for own, plane in ((labels[0], maps.planes[FINE, 0]), (labels[0].T, maps.planes[FINE, 0].T)):
        for row, column in np.argwhere(own[:, 1:] != own[:, :-1]):
            after = np.clip((column + 1 + cell // 2) // cell, 1, plane.shape[1] - 1)
            step = (plane[row // cell, after] - plane[row // cell, after - 1]) / maps.steps[2]
            first, second = own[row, column : column + 2]
            steps[min(first, second), max(first, second)] += step if first < second else -step
    expected = [steps[first, second] for first, second in regions.pairs]
    assert np.allclose(regions.edges[:, graph.SIGNED_GRADIENTS], expected, rtol=1e-3, atol=1e-2)


def test_statistics_add_up_under_a_merge(result):
    plain, groups = result._plain, result.hierarchy.groups(result._merges)
    whole = np.array([(0, size) for size in plain.labels.shape])
    direct = build_graph(
        groups[plain.labels], result.count, plain.image.features, plain.maps, whole, 1
    )
    pooled = graph.contract(plain.graph(), groups)
    assert np.array_equal(pooled.histograms, direct.histograms)
    assert np.allclose(
        pooled.edges, direct.edges[np.lexsort(direct.pairs.T[::-1])], rtol=1e-3, atol=0.05
    )


def test_every_input_matches_the_oracle(photo):
    result = segtrack.segment(photo[30:100, 80:180], merge=0, min_size=120)
    plain, labels = result._plain, result.labels
    regions = plain.graph()
    maps = plain.image.feature_maps(plain.options)
    # Any weights will do, so a new input can be checked before the model is fitted to it.
    blank = MergeModel(*(np.zeros(shape, np.float32) for shape in SHAPES.values()))
    criterion = make_criterion(plain.image.layout, plain.image.statistics.scale, blank)
    logarithms, _ = edge_costs(regions, criterion)
    assert len(logarithms) > 15
    bands = plain.image.features.values * maps.gain[:, None, None, None]
    planes = np.concatenate([maps.planes, maps.marks, bands])[:, 0]
    bins, areas = maps.bins[:, 0], np.bincount(labels.flat)
    for pair, row in zip(regions.pairs, logarithms, strict=True):
        small, large = sorted(pair, key=areas.__getitem__)
        expected = merge_inputs(labels, planes, bins, small, large, criterion.extent.scale)
        found = dict(zip(INPUT_NAMES, np.exp2(row), strict=True))
        assert found == pytest.approx(expected, rel=0.01)  # the logarithm is a rough one


@pytest.mark.parametrize("growth", [1.0, merging.REFRESH_GROWTH])
def test_merging_matches_the_costs_of_a_fresh_graph_at_every_step(photo, growth):
    plain = segtrack.segment(photo[30:120, 80:210])._plain
    regions, model = plain.graph(), load_model()
    criterion = make_criterion(plain.image.layout, plain.image.statistics.scale, model)
    merges, costs = merging.merge_regions(regions.copy(), criterion, growth)
    assert len(merges) == plain.count - 1 > 50
    for step, pair in enumerate(merges):
        groups = grouping.group_regions(merges[:step], plain.count)
        current = graph.contract(regions, groups)
        inputs, fresh = edge_costs(current, criterion)
        (edge,) = np.flatnonzero((current.pairs == np.sort(groups[pair])).all(1))
        assert costs[step] == pytest.approx(fresh[edge], abs=0.01)
        assert growth > 1 or costs[step] < fresh.min() + 0.01
        first = np.maximum(inputs @ model.first_weights + model.first_biases, 0)
        second = np.maximum(first @ model.second_weights + model.second_biases, 0)
        assert np.allclose(fresh, second @ model.output_weights + model.output_bias, atol=1e-3)


def weights_with(**changes):
    with np.load(SHIPPED) as shipped:
        arrays = {name: changes.get(name, np.copy)(shipped[name]) for name in shipped}
    np.savez("weights.npz", **arrays)
    return Path("weights.npz").resolve()


def test_weights_are_matched_to_inputs_by_name():
    reordered = weights_with(inputs=np.flipud, first_weights=np.flipud)
    assert np.array_equal(load_model(reordered).first_weights, load_model().first_weights)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"inputs": lambda names: names[1:]}, f"inputs {INPUT_NAMES[0]}:"),
        ({"inputs": lambda names: [*names, "shape.size"]}, "inputs shape.size:"),
        ({"first_weights": lambda weights: weights[:, 1:]}, "first_weights must be"),
        ({"output_bias": lambda bias: bias * np.nan}, "output_bias must be"),
    ],
)
def test_weights_that_do_not_suit_the_code_are_refused(changes, words):
    with pytest.raises(segtrack.DataError, match=words):
        load_model(weights_with(**changes))
