"""Regions of a chosen size."""

import cv2
import numpy as np
import pytest
import tifffile
from scenes import assert_valid_labels
from skimage.segmentation import slic

import segtrack
from segtrack.core.merge_cost import edge_costs
from segtrack.segmentation.hierarchy import make_criterion
from segtrack.segmentation.weights import load_model

RNG = np.random.default_rng(0)
IMAGES = {
    "flat": (np.zeros((150, 210)), {}),
    "noise": (RNG.integers(0, 256, (150, 210, 3), np.uint8), {}),
    "bands": (cv2.blur(RNG.random((120, 130, 9)), (9, 9)), {"channel_axis": -1}),
    "masked": (RNG.random((150, 210)), {"mask": np.hypot(*np.indices((150, 210))) < 150}),
    "strip": (RNG.random((3, 4000)), {}),
    "volume": (RNG.random((24, 40, 44)), {"channel_axis": None}),
    "thick slices": (np.zeros((6, 70, 80)), {"channel_axis": None, "spacing": (20, 1, 1)}),
}


def assert_even(labels, size, mask):
    assert_valid_labels(labels, mask)
    sizes = np.bincount(labels.ravel())[1:]
    assert sizes.mean() == pytest.approx(size, rel=0.2)
    assert sizes.max() < 4 * size


@pytest.mark.parametrize("size", [12, 90, 700])
@pytest.mark.parametrize("kind", IMAGES)
def test_any_image_gives_regions_of_about_that_size(kind, size):
    image, options = IMAGES[kind]
    assert_even(
        segtrack.segment(image, size=size, **options).labels, size, options.get("mask", True)
    )


@pytest.mark.parametrize("size", [1, 2, 10**9])
def test_the_least_and_the_greatest_sizes(photo, size):
    assert segtrack.segment(photo[:20, :30], size=size).count == pytest.approx(
        max(600 / size, 1), rel=0.2
    )


def test_a_flat_image_gives_squares():
    table = segtrack.segment(np.zeros((100, 160)), size=400).table()
    assert set(table["width"]) == set(table["height"]) == {20}
    assert np.isnan(table["strength"]).all()


def test_regions_follow_edges_better_than_slic_does():
    truth = (cv2.GaussianBlur(RNG.normal(size=(160, 200)), (0, 0), 5) > 0).astype(int)
    colours = np.array([(110, 120, 130), (125, 120, 115)])
    image = np.uint8(colours[truth] + RNG.normal(0, 3, (*truth.shape, 3)))

    def accuracy(labels):
        shares = np.bincount(labels.ravel(), truth.ravel())[1:]
        return np.maximum(shares, np.bincount(labels.ravel())[1:] - shares).sum() / truth.size

    result = segtrack.segment(image, size=200)
    assert accuracy(result.labels) > max(0.99, accuracy(slic(image, result.count)))


def test_regions_are_compact(photo):
    tables = [segtrack.segment(photo, **cut).table() for cut in ({"size": 300}, {"regions": 200})]
    roundness = [np.average(table["roundness"], weights=table["pixels"]) for table in tables]
    assert roundness[0] > 1.3 * roundness[1]


def test_the_cost_matches_its_formula():
    image = cv2.blur(RNG.random((40, 50, 2)), (7, 7))
    plain = segtrack.segment(image, size=100)._plain
    regions, labels = plain.graph(), plain.labels[0]
    _, costs = edge_costs(regions, make_criterion(plain.image.layout, 1.0, load_model(), 100))
    values = image / plain.image.statistics.units
    for (a, b), cost in zip(regions.pairs, costs, strict=True):
        first, second = labels == a, labels == b
        apart = np.argwhere(first).mean(0) - np.argwhere(second).mean(0)
        distance = (
            1 + (apart**2).sum() + ((values[first].mean(0) - values[second].mean(0)) ** 2).mean()
        )
        border = sum(
            np.sum(np.diff(first * 1 - second * 1, axis=axis) ** 2 == 4) for axis in (0, 1)
        )
        areas = first.sum(), second.sum()
        expected = np.prod(areas) * distance * min(areas) ** 0.5 / border
        assert cost == pytest.approx(np.log(expected), abs=1e-3)


def test_cuts_go_to_a_size_and_back(photo):
    usual, even = segtrack.segment(photo), segtrack.segment(photo, size=300, threads=1)
    assert np.array_equal(usual.cut(size=300).labels, even.labels)
    assert np.array_equal(even.cut().labels, usual.labels)


@pytest.mark.parametrize(("kind", "tile_size"), [("photo", 64), ("masked", 50), ("volume", 20)])
def test_tiles_give_even_regions_with_no_seam(photo, kind, tile_size):
    image, options = IMAGES.get(kind, (photo, {}))
    whole = segtrack.segment(image, size=150, **options).labels
    labels = segtrack.segment(image, size=150, tile_size=tile_size, **options).labels.compute()
    assert_even(labels, 150, options.get("mask", True))
    assert labels.max() == whole.max()
    at_seams = [
        (np.diff(one) != 0)[..., tile_size - 1 :: tile_size].mean() for one in (labels, whole)
    ]
    assert at_seams[0] < 1.2 * at_seams[1]


def test_the_command_takes_a_size_but_not_with_another_cut(cli, photo):
    np.save("p.npy", photo)
    cli("segment p.npy --size 600")
    assert tifffile.imread("p_labels.tif").max() == 100
    assert "merge and size" in cli("segment p.npy --size 600 --merge 0.5", status=2).err
