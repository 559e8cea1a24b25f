"""Joining tiles as a tree of several levels."""

import pickle

import numpy as np
import pytest
from scenes import agreement, assert_valid_labels
from test_tiles import CASES

import segtrack
from segtrack.tiles import seams, tree


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(tree, "_FIRST_SIDE", 1)
    monkeypatch.setattr(tree, "_FIRST_VOLUME_SIDE", 1)
    monkeypatch.setattr(seams, "_MARGIN", 16)
    monkeypatch.setattr(seams, "_VOLUME_MARGIN", 4)


def islands(side):
    """Squares in one sea, which touches them all. Some lie across seams."""
    is_land = np.indices((side, side)) % 20 >= 10
    noise = np.random.default_rng(0).normal(0, 5, (side, side))
    return np.uint8(60 + 120 * is_land.all(0) + noise)


@pytest.mark.parametrize("case", CASES)
def test_plain_regions_are_exactly_those_of_the_whole(case):
    image, options = CASES[case]
    whole = segtrack.segment(image, merge=0, **options)
    tiled = segtrack.segment(
        image, merge=0, tile_size=13 if case == "volume" else 21, **options
    ).persist()
    assert np.array_equal(tiled.labels.compute(), whole.labels) and tiled.count == whole.count


@pytest.mark.parametrize(
    "options", [{}, {"merge": 0.1}, {"merge": 1}, {"regions": 40}, {"size": 300}]
)
def test_merged_regions_show_no_seam(photo, options):
    whole = segtrack.segment(photo, **options)
    tiled = segtrack.segment(photo, tile_size=60, **options).persist()
    labels = tiled.labels.compute()
    assert_valid_labels(labels)
    assert np.all(np.diff(np.unique(labels, return_index=True)[1]) > 0), "numbered by first pixels"
    assert agreement(labels, whole.labels) > (0.6 if "size" in options else 0.8)
    ours, theirs = ((np.diff(one)[:, 119::120] != 0).mean() for one in (labels, whole.labels))
    assert ours <= theirs + 0.05
    if options.keys() & {"regions", "size"} or options == {"merge": 1}:
        assert tiled.count == whole.count
    if "merge" in options:
        assert (tiled.table()["strength"] >= options["merge"]).all()


def test_a_masked_volume():
    blocks = np.random.default_rng(0).permutation(27).reshape(3, 3, 3) * 9.0
    volume = np.kron(blocks, np.ones((12, 12, 12)))
    mask = np.ones(volume.shape, bool)
    mask[:, :12, :20] = False
    options = {"mask": mask, "channel_axis": None, "range_bandwidth": 3, "spatial_bandwidth": 2}
    tiled = segtrack.segment(volume, tile_size=10, **options).labels.compute()
    assert_valid_labels(tiled, mask)
    assert agreement(tiled, segtrack.segment(volume, **options).labels) > 0.9


def test_finished_regions_leave_the_tree_even_beside_one_that_spans_the_scene(monkeypatch):
    given, largest = [], []

    def measured(parts, *rest):
        given.append(len(pickle.dumps(parts)))
        return seams.join_parts(parts, *rest)

    monkeypatch.setattr(tree, "join_parts", measured)
    for side in (256, 512):
        given.clear()
        result = segtrack.segment(islands(side), tile_size=128).persist()
        assert result.count == segtrack.segment(islands(side)).count > side**2 / 400
        assert result.table()["strength"].max() < 1, "each knows of its neighbours"
        largest.append(max(given))
    assert largest[1] < 1.5 * largest[0]
