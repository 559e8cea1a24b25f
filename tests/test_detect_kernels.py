"""The detector's compiled loops, against slow and obvious versions."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import label

from segtrack.core import votes
from segtrack.objects.clustering import cluster_votes
from segtrack.objects.fields import Fields
from segtrack.objects.grid import WorkingGrid

every_shape = pytest.mark.parametrize("shape", [(1, 19, 23), (7, 9, 11), (1, 1, 6)])


def random_fields(shape):
    rng = np.random.default_rng(0)
    odds, shifts = rng.normal(0.5, 1, shape), rng.normal(0, 2, (3, *shape))
    return Fields(np.float32(odds), np.float32(shifts))


@every_shape
def test_votes_follow_the_shifts(shape):
    odds, shifts = random_fields(shape)
    bins, places, counts = votes.cast_votes(odds, shifts)
    assert np.array_equal(bins == votes.NO_VOTE, odds <= 0)
    for start in np.argwhere(odds > 0):
        place = start
        for _ in range(votes.HOPS):
            if odds[*place] > 0:
                place = np.int32(np.rint(place + shifts[:, *place])).clip(0, np.subtract(shape, 1))
        assert places[bins[*start]].tolist() == place.tolist()
    assert len(np.unique(places, axis=0)) == len(places)
    assert np.array_equal(counts, np.bincount(bins[odds > 0]))


@every_shape
def test_voters_are_labelled_as_connected_components(shape):
    bins, places, _ = votes.cast_votes(*random_fields(shape))
    modes = np.arange(len(places)) % 2
    labels, count = votes.label_voters(bins, modes)
    expected = label(np.where(bins == votes.NO_VOTE, 0, modes[bins] + 1), connectivity=1)
    assert np.array_equal(labels, expected) and count == expected.max()


@every_shape
def test_the_evidence_is_summed(shape):
    odds, shifts = random_fields(shape)
    labels = np.random.default_rng(1).integers(0, 3, shape, np.int32)
    sums = votes.sum_evidence(labels, 2, odds, shifts)
    around, odds_around = np.pad(labels, 1, "edge"), np.pad(odds, 1, "edge")
    for number in (1, 2):
        own, expected = labels == number, np.zeros(votes.EVIDENCE)
        places = np.argwhere(own)
        targets = places + shifts[:, own].T
        expected[votes.PIXELS], expected[votes.ODDS] = own.sum(), odds[own].sum()
        expected[votes.CHANCE] = (1 / (1 + np.exp(-odds[own]))).sum()
        expected[votes.PLACE :][:4] = *places.sum(0), (places**2).sum()
        expected[votes.TARGET :][:4] = *targets.sum(0), (targets**2).sum()
        for step in np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)]):
            near = tuple((places + 1 + step).T)
            expected[votes.FREE_SIDES] += (around[near] == 0).sum()
            expected[votes.SHARED_SIDES] += (around[near] == 3 - number).sum()
            expected[votes.FALL] += (odds[own] - odds_around[near])[around[near] == 0].sum()
        assert sums[number] == pytest.approx(expected, abs=1e-3)


def test_mean_shift_gathers_scattered_votes_and_parts_touching_objects():
    places = np.indices((1, 20, 40))
    centres = np.stack([0 * places[0], 10 + 0 * places[1], np.where(places[2] < 20, 10, 30)])
    noise = np.random.default_rng(0).uniform(-2, 2, places.shape)
    labels, count = cluster_votes(
        Fields(np.ones((1, 20, 40), np.float32), np.float32(centres - places + noise)), 1
    )
    assert count == 2 and np.array_equal(labels, 1 + (places[2] >= 20))


@pytest.mark.parametrize("blocks", [(1, 37, 37), (1, 9, 21), (5, 23, 11)])
def test_labels_are_interpolated(blocks):
    grid, rng = WorkingGrid(blocks, blocks[0] > 1), np.random.default_rng(0)
    odds = rng.normal(0, 1, grid.cells).astype(np.float32)
    labels = rng.integers(1, 4, odds.shape, np.int32) * (odds > 0)
    places = (np.indices(blocks) + 0.5) * grid.zooms[:, None, None, None] - 0.5

    def sampled(values):
        return ndimage.map_coordinates(np.float64(values), places, order=1, mode="nearest")

    weights = np.array([sampled(labels == number) for number in (1, 2, 3)])
    expected = (weights.argmax(0) + 1) * (sampled(odds) > 0)
    is_clear = np.diff(np.sort(weights, axis=0), axis=0)[-1] > 1e-5
    assert np.array_equal(grid.labels_in_image(labels, odds, blocks)[is_clear], expected[is_clear])
