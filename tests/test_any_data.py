"""Types, bands, volumes and masks; and arguments that must be refused."""

import numpy as np
import pytest
from scenes import agreement, assert_valid_labels, halves

import segtrack

TWINS = {
    "12 bits shifted": lambda image: image.astype(np.uint16) * 16,
    "12 bits scaled": lambda image: np.rint(image * (4095 / 255)).astype(np.uint16),
    "16 bits": lambda image: image.astype(np.uint16) * 257,
    "0 to 1": lambda image: image.astype(np.float32) / 255,
    "0 to 255": lambda image: image.astype(float),
    "int64": lambda image: image.astype(np.int64),
}


@pytest.mark.parametrize("twin", TWINS)
def test_deep_data_segments_like_its_8_bit_twin(photo, twin):
    assert np.array_equal(
        segtrack.segment(TWINS[twin](photo)).labels, segtrack.segment(photo).labels
    )
    grey = photo[..., 1]
    assert (
        agreement(segtrack.segment(TWINS[twin](grey)).labels, segtrack.segment(grey).labels) > 0.9
    )


@pytest.mark.parametrize(
    "image",
    [
        halves(-30000, -29990, np.int16),
        halves(2**40, 2**40 + 3, np.int64),
        halves(1e-20, 3e-20, float),
        halves(1e25, 3e25, np.float32),
        halves(False, True, bool),
        halves(0.25, 0.5, np.float16),
        halves(5, 900, ">u2"),
        halves((1000,) * 3, (1020,) * 3, np.uint16),
        halves((-100, 5, 20), (-100, 60, 20), np.int8),
        halves((1e-5, 2e-5, 0), (3e-5, 1e-5, 0), float),
        halves((0, 9), (0, 10)),
    ],
)
def test_two_halves_are_two_regions_in_any_type(image):
    assert np.array_equal(segtrack.segment(image).labels, halves(1, 2))
    assert np.array_equal(segtrack.smooth(image), image)


@pytest.mark.parametrize("tile_size", [None, 128])
@pytest.mark.parametrize("noise", [1, 16])
def test_hot_pixels_do_not_change_the_white_level(photo, noise, tile_size):
    clean = np.uint16(photo * 16.0 + np.random.default_rng(0).integers(0, noise, photo.shape))
    hot = clean.copy()
    hot[4:6, 4:6] = hot[150, 200, 1] = 65535
    options = {"merge": 0, "range_bandwidth": 6, "tile_size": tile_size}
    counts = [segtrack.segment(image, **options).count for image in (clean, hot)]
    assert counts[1] == pytest.approx(counts[0], rel=0.02)
    assert segtrack.segment(hot).range_bandwidth == pytest.approx(
        segtrack.segment(clean).range_bandwidth, rel=0.01
    )


def test_a_band_with_a_tiny_range_still_counts():
    image = np.random.default_rng(0).normal(size=(60, 80, 20))
    image[:30, :, 0] += 12
    image[:, :40, 19] += 12
    labels = segtrack.segment(image * np.logspace(-3, 4, 20), channel_axis=-1).labels
    assert agreement(labels, np.kron([[1, 2], [3, 4]], np.ones((30, 40), int))) > 0.99


def test_channels_can_be_anywhere_and_in_either_order(photo):
    labels = segtrack.segment(photo).labels
    assert np.array_equal(segtrack.segment(np.moveaxis(photo, 2, 0), channel_axis=0).labels, labels)
    assert np.array_equal(segtrack.segment(photo[..., ::-1], color="bgr").labels, labels)


def test_spheres_in_a_volume_of_tall_voxels():
    spacing = (1.4, 0.4, 0.4)
    z, y, x = np.indices((20, 60, 100)) * np.reshape(spacing, (3, 1, 1, 1))
    volume = np.random.default_rng(0).normal(200, 15, z.shape)
    for centre, radius in ((10, 6), (28, 8)):
        volume[(z - 13) ** 2 + (y - 12) ** 2 + (x - centre) ** 2 < radius**2] += 800
    result = segtrack.segment(volume.astype(np.uint16), channel_axis=None, spacing=spacing)
    assert_valid_labels(result.labels)
    assert result.count == 3
    assert np.allclose(
        np.sort(result.table()["area"])[:2], 4 / 3 * np.pi * np.array([6, 8]) ** 3, rtol=0.03
    )
    assert result.modes.shape == (20, 60, 100, 4)


@pytest.mark.parametrize("bands", [slice(None), 0])
def test_hidden_values_have_no_effect(photo, bands):
    mask = np.hypot(*(np.indices(photo.shape[:2]) - 90)) > 50
    results = []
    for fill in (np.nan, 0, 1e9, -np.inf):
        image = photo[..., bands] * 1.001
        image[~mask] = fill
        results.append(segtrack.segment(image, mask=mask if np.isfinite(fill) else None).labels)
    assert_valid_labels(results[0], mask)
    assert all(np.array_equal(labels, results[0]) for labels in results)


def test_all_masked_is_no_regions():
    result = segtrack.segment(np.full((9, 9), np.nan))
    assert (result.count, result.labels.max(), len(result.table()["area"])) == (0, 0, 0)


@pytest.mark.parametrize(
    ("image", "options", "words"),
    [
        (np.zeros((9, 9, 9)), {}, "channel_axis=None"),
        (np.zeros(9), {}, "two or three spatial axes"),
        (np.zeros((0, 9)), {}, "empty"),
        (np.zeros((9, 9), complex), {}, "real numbers"),
        (np.zeros((9, 9, 300)), {"channel_axis": -1}, "limit of 256"),
        (np.broadcast_to(0, (10**5, 10**5)), {}, "past the limit"),
        (np.zeros((900, 900)), {"spatial_bandwidth": 1e9}, "past the limit"),
        (np.zeros((9, 9)), {"spatial_bandwidth": 0}, "spatial_bandwidth"),
        (np.zeros((9, 9)), {"range_bandwidth": np.nan}, "range_bandwidth"),
        (np.zeros((9, 9)), {"range_bandwidth": (1, 2)}, "2 values for 1 bands"),
        (np.zeros((9, 9)), {"merge": 2}, "from 0 to 1"),
        (np.zeros((9, 9)), {"merge": 0.2, "regions": 3}, "one of them"),
        (np.zeros((9, 9)), {"kernel": "box"}, "epanechnikov"),
        (np.zeros((9, 9)), {"mask": np.ones((3, 3))}, "mask has shape"),
        (np.zeros((9, 9)), {"spacing": (1, 1, 1)}, "spacing"),
        (np.zeros((9, 9, 4)), {"color": "rgb"}, "3 channels"),
    ],
)
def test_bad_arguments_name_their_cause(image, options, words):
    with pytest.raises(ValueError, match=words):
        segtrack.segment(image, **options)
