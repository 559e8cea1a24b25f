"""The lattice of seeds, against its oracle, and what it must not lose."""

import cv2
import naive
import numpy as np
import pytest

import segtrack
from segtrack.segmentation import scale as scales
from segtrack.tiles import pieces

CASES = {
    "grey": ((17, 23, 1), 2, {}),
    "three bands": ((16, 20, 3), 3, {}),
    "past the last seed": ((7, 11, 2), 4, {}),
    "wider than the image": ((3, 9, 1), 5, {}),
    "masked": ((14, 16, 3), 3, {"mask": np.random.default_rng(1).random((14, 16)) > 0.3}),
    "volume": ((6, 9, 10, 1), 3, {"spacing": (1.4, 1, 1)}),
}


@pytest.mark.parametrize("case", CASES)
def test_each_pixel_takes_the_mode_of_its_leader(case, monkeypatch):
    monkeypatch.setattr("segtrack.core.lattice._PIXELS_PER_TASK", 100)  # several strips
    shape, stride, more = CASES[case]
    image, bandwidth = np.random.default_rng(0).normal(50, 10, shape), 7 * shape[-1] ** 0.5
    options = {"spatial_bandwidth": 3.3, "range_bandwidth": bandwidth, "color": "bands", "merge": 0}
    every, some = (
        segtrack.segment(image, stride=one, channel_axis=-1, **options, **more)
        for one in (1, stride)
    )
    strides = [int(stride / step) for step in more.get("spacing", (1, 1))]
    leaders = naive.leaders(image / bandwidth, strides, more.get("mask"))
    followers = sum(pixel != leader for pixel, leader in leaders.items())
    assert 0.1 * len(leaders) < followers < 0.8 * len(leaders)
    for pixel, leader in leaders.items():
        assert np.array_equal(some.modes[pixel], every.modes[leader]), pixel
        assert some.steps[pixel] == every.steps[leader]
    assert np.array_equal(some.labels == 0, every.labels == 0)


@pytest.fixture
def at_scale(monkeypatch):
    """Treat small pictures as large ones are."""

    def pretend(scale):
        for module in (scales, pieces):
            monkeypatch.setattr(module, "scale_limits", lambda _: (scale, scale))

    return pretend


def slopes_and_specks(shape):
    rng = np.random.default_rng(0)
    slopes = cv2.resize(rng.normal(50, 20, (4, 5, 2)), shape[::-1], interpolation=cv2.INTER_CUBIC)
    return slopes + rng.normal(0, 1, slopes.shape) + 30 * (rng.random((*shape, 1)) < 0.03)


@pytest.mark.parametrize("every", [1, 2])
def test_a_large_picture_takes_the_modes_of_its_thinned_copy(at_scale, every):
    image, step = slopes_and_specks((50, 67)), 3 * every
    options = {"range_bandwidth": 5, "merge": 0}
    own = segtrack.segment(image, stride=1, **options).modes
    thinned = segtrack.segment(image[::step, ::step], stride=3, **options).modes
    at_scale(step + 1)
    modes = segtrack.segment(image, **options).modes
    of_seeds = naive.leaders(image[::3, ::3] / 5, (every, every))
    kinds = set()
    for pixel, leader in naive.leaders(image / 5, (3, 3)).items():
        if not np.mod(leader, 3).any():
            leader = np.multiply(of_seeds[leader[0] // 3, leader[1] // 3], 3)
        y, x = leader
        is_detail = y % step or x % step
        expected = own[y, x] if is_detail else thinned[y // step, x // step] * (step, step, 1, 1)
        assert np.allclose(modes[pixel], expected, atol=1e-3), pixel
        kinds.add("copy" if not is_detail else "pixel" if y % 3 or x % 3 else "seed")
    assert len(kinds) == 1 + every


@pytest.mark.parametrize("scale", [4, 6])
def test_tiles_of_a_large_picture_have_the_regions_and_modes_of_the_whole(at_scale, scale):
    at_scale(scale)
    image = slopes_and_specks((450, 640))
    mask = image[..., 0] < 75
    whole, tiled = (
        segtrack.segment(image, mask=mask, merge=0, tile_size=size) for size in (None, 211)
    )
    assert whole.count > 50
    assert np.array_equal(tiled.labels.compute(), whole.labels)
    assert np.allclose(tiled.modes.compute(), whole.modes, atol=1e-3, equal_nan=True)


def test_regions_do_not_leak_across_the_soft_edges_of_a_large_picture():
    image = np.zeros((2000, 3000), np.float32)
    image[500:1500, 800:2200] = 100
    image = cv2.blur(image, (41, 41))
    inside, outside = (1000, 1500), (0, 0)
    for options, is_apart in (({}, True), ({"spatial_bandwidth": 5}, False)):
        labels = segtrack.segment(image, range_bandwidth=25, merge=0, **options).labels
        assert (labels[inside] != labels[outside]) == is_apart


@pytest.mark.parametrize("scale", [1, 4, 9])
@pytest.mark.parametrize("stride", [None, 2, 5])
@pytest.mark.parametrize("offset", range(5))
def test_thin_lines_and_specks_survive_wherever_they_lie(at_scale, scale, stride, offset):
    at_scale(scale)
    truth = np.ones((60, 70), int)
    truth[10 + offset, 5:65], truth[20:55, 10 + offset] = 2, 3
    truth[30 + offset : 32 + offset, 30:40] = 4  # just `min_size`
    image = 100 + 11.0 * (truth > 1)  # hardly more than a bandwidth
    labels = segtrack.segment(image, range_bandwidth=10, stride=stride, merge=0).labels
    assert np.array_equal(labels, truth)


def test_a_gentle_slope_is_not_cut_into_steps():
    image = np.tile(np.arange(120.0), (40, 1))
    assert segtrack.segment(image, range_bandwidth=8, merge=0).count == 1


@pytest.mark.parametrize("stride", [0, -2, 1.5])
def test_a_bad_stride_is_refused(stride):
    with pytest.raises(segtrack.UsageError, match="stride"):
        segtrack.segment(np.zeros((9, 9)), stride=stride)
