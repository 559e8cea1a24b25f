"""`segtrack.detect` on pictures whose objects are known."""

import cv2
import numpy as np
import pytest
from object_scenes import balls, overlaps, pictured, scattered, touching
from skimage import data

import segtrack
from segtrack import stages
from segtrack.objects import networks, score


def assert_found(objects, truth, least=0.8):
    assert objects.count == truth.max()
    assert overlaps(np.asarray(objects.labels), truth).min() > least


@pytest.mark.parametrize("diameter", [6, 12, 30, 80, 200])
@pytest.mark.parametrize(("ground", "objects"), [(30, 160), (220, 90)], ids=["bright", "dark"])
def test_any_size_is_found_and_estimated(diameter, ground, objects):
    truth = scattered(diameter)
    found = segtrack.detect(pictured(truth, ground, objects))
    assert_found(found, truth, 0.6 if diameter < 10 else 0.8)
    assert found.diameter == pytest.approx(diameter + 1, rel=0.3)


@pytest.mark.parametrize("radius", [6, 25, 70])
def test_touching_discs_are_parted(radius):
    assert_found(segtrack.detect(touching(radius) > 0), touching(radius))


@pytest.mark.parametrize("zoom", [0.5, 1, 3])
def test_the_coins_are_counted(zoom):
    assert segtrack.detect(cv2.resize(data.coins(), None, fx=zoom, fy=zoom)).count == 24


def test_seeds_on_ground_that_varies_more_than_they_stand_out():
    truth = scattered(24, 20, aspect=2.5)
    slope = np.linspace(0, 150, truth.shape[1])
    assert_found(segtrack.detect(pictured(truth, 20, 70, 3) + slope), truth)


def test_bubbles_are_filled():
    truth = scattered(40)
    rims = truth * (cv2.erode(np.uint8(truth > 0), np.ones((7, 7))) == 0)
    assert_found(segtrack.detect(pictured(rims, 200, 60)), truth)


def test_colour_alone_shows_an_object():
    truth = scattered(24)
    image = np.dstack([pictured(truth, *pair) for pair in ((60, 160), (160, 60), (80, 80))])
    assert_found(segtrack.detect(image), truth)
    assert np.array_equal(
        segtrack.detect(image[..., ::-1], color="bgr").labels, segtrack.detect(image).labels
    )


def test_sizes_may_differ_tenfold_in_one_picture():
    truth = np.zeros((200, 520), np.int32)
    for label, (x, radius) in enumerate([(70, 50), (180, 30), (260, 20), (320, 12), (370, 8)], 1):
        cv2.circle(truth, (x, 100), radius, label, -1)
    cv2.circle(truth, (420, 100), 5, 6, -1)
    assert_found(segtrack.detect(pictured(truth)), truth, 0.7)


def test_one_small_object_in_a_wide_field():
    truth = np.zeros((900, 1200), np.int32)
    cv2.circle(truth, (700, 333), 6, 1, -1)
    for noise in (0, 6):
        assert_found(segtrack.detect(pictured(truth, noise=noise)), truth, 0.6)


RNG = np.random.default_rng(0)
EMPTY = {
    "black": np.zeros((90, 120), np.uint8),
    "normal noise": RNG.normal(100, 10, (300, 400)),
    "uniform colour noise": RNG.integers(0, 256, (256, 256, 3), np.uint8),
    "few photons": RNG.poisson(0.5, (300, 300)),
    "hot pixels": RNG.normal(100, 3, (300, 300)) + 4000 * (RNG.random((300, 300)) < 3e-4),
    "slope": np.uint8(np.add(*np.mgrid[:200, :300]) / 4 + RNG.normal(50, 2, (200, 300))),
    "vignette": 200 - np.hypot(*np.mgrid[-150:150, -200:200]) ** 2 / 500,
    "all masked": np.full((50, 50), np.nan),
    "one pixel": np.ones((1, 1)),
    "one row": RNG.random((1, 300)),
}


@pytest.mark.parametrize("name", EMPTY)
def test_an_empty_field_has_no_objects(name):
    found = segtrack.detect(EMPTY[name])
    assert found.count == 0 and not found.labels.any()
    assert {len(column) for column in found.table().values()} == {0}
    assert found.overlay().shape == (*EMPTY[name].shape[:2], 3)


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.astype(">u2") * 16 + 900,
        lambda image: np.float32(image) * 1e-9,
        lambda image: image - 1e9,
        lambda image: np.asfortranarray(np.dstack([image] * 3)),
    ],
)
def test_depth_and_offset_change_nothing(convert):
    image = pictured(scattered(20))
    assert (segtrack.detect(convert(image)).labels != segtrack.detect(image).labels).sum() <= 2


def test_the_table_measures_in_the_units_and_marks_the_border():
    truth = scattered(30, 9)
    truth = truth[:, np.flatnonzero((truth == 1).any(0))[12] :]
    image = pictured(truth)
    found = segtrack.detect(image, spacing=(0.5, 0.5))
    table = found.table()
    assert found.count == 9 and table["on_border"].sum() == 3
    for row, label in enumerate(table["label"]):
        own = found.labels == label
        assert table["on_border"][row] == own[:, 0].any()
        assert table["area"][row] == own.sum() / 4
        assert table["diameter"][row] == pytest.approx(np.sqrt(own.sum() / np.pi))
        assert table["mean_0"][row] == pytest.approx(image[own].mean())
        assert tuple(found.boxes[row]) == cv2.boundingRect(np.uint8(own))
    assert (np.diff(table["y"]) >= 0).all()
    assert table["area"].sum() == pytest.approx((truth > 0).sum() / 4, rel=0.04)


def test_a_faint_object_is_less_sure():
    truth = scattered(16, 25)
    contrasts = np.append(0, np.geomspace(100, 2, 25))
    image = contrasts[truth] + np.random.default_rng(0).normal(0, 8, truth.shape)
    table = segtrack.detect(image, min_score=0).table()
    assert table["score"][table["mean_0"] > 40].min() > 0.9
    assert table["score"][table["mean_0"] < 15].min() < 0.6
    sure = segtrack.detect(image, min_score=0.8).table()
    assert sure["pixels"].tolist() == table["pixels"][table["score"] >= 0.8].tolist()


def test_masked_pixels_have_no_effect_and_cut_objects():
    truth = scattered(30, 9)
    image, mask = pictured(truth), np.ones(truth.shape, bool)
    mask[:, np.flatnonzero((truth == 3).any(0))[18] :] = False
    found = segtrack.detect(image, mask=mask)
    assert found.count == 9 and not found.labels[~mask].any()
    assert found.table()["on_border"].sum() == 3
    assert np.array_equal(segtrack.detect(np.where(mask, image, np.nan)).labels, found.labels)


def test_one_band_is_detected_in_and_all_are_measured():
    truth = scattered(24)
    other = pictured(np.roll(truth, 25, 1), seed=1)
    image = np.stack([other, pictured(truth), *[10 * truth] * 4])
    found = segtrack.detect(image, band=2, channel_axis=0)
    assert_found(found, truth)
    assert sorted((found.table()["mean_5"] / 10).round()) == list(range(1, 13))
    with pytest.raises(segtrack.DataError, match=r"no band 7 .* from 1 to 6"):
        segtrack.detect(image, band=7, channel_axis=0)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"min_size": 500}, [120, 200]),
        ({"max_size": 500}, [40]),
        ({"min_brightness": 150}, [200]),
        ({"max_brightness": 150, "min_size": 500}, [120]),
        ({"color": [110], "color_tolerance": 20}, [40, 120]),
    ],
)
def test_filters(options, expected):
    image = np.full((80, 240), 20, np.uint8)
    for x, radius, value in ((40, 9, 110), (120, 16, 110), (200, 16, 200)):
        cv2.circle(image, (x, 40), radius, value, -1)
    found = segtrack.detect(image, **options)
    assert sorted(found.table()["centroid_x"].round()) == expected
    assert np.unique(found.labels).tolist() == list(range(len(expected) + 1))


@pytest.mark.parametrize("tile_size", [None, 97])
def test_a_point_leaves_out_the_object_under_it(tile_size):
    truth = touching(20, 3, 4)
    image, points = (
        pictured(truth),
        [(96, 75), (0, 0)],
    )  # one lies across a seam, and one on nothing
    everything = segtrack.detect(image).labels
    wrong = everything == everything[75, 96]
    assert wrong[:, :97].any() and wrong[:, 97:].any() and not everything[0, 0]
    found = segtrack.detect(image, exclude=points, tile_size=tile_size)
    assert found.count == 11
    assert np.array_equal(np.asarray(found.labels) > 0, (everything > 0) & ~wrong)


def test_a_point_to_exclude_is_in_the_source_and_has_a_slice_in_a_volume():
    image = np.full((80, 240), 20, np.uint8)
    for x in (40, 120, 200):
        cv2.circle(image, (x, 40), 16, 200, -1)
    before = stages.Crop(box=(80, 0, 160, 80)), stages.Resize(scale=0.5)
    for regions in ((), (stages.Segment(),)):
        (frame,) = segtrack.run(
            image, *before, *regions, stages.Detect(exclude=[(40, 40), (200, 40)])
        )
        assert [round(one.box[0], -1) for one in frame.detections] == [100]

    truth = balls()
    z, y, x = np.argwhere(truth == 2).mean(0)
    found = segtrack.detect(truth > 0, channel_axis=None, exclude=(x, y, z))
    assert found.count == truth.max() - 1 and not found.labels[int(z), int(y), int(x)]
    with pytest.raises(segtrack.UsageError, match="x, y, slice"):
        segtrack.detect(truth > 0, channel_axis=None, exclude=(x, y))
    with pytest.raises(segtrack.DataError, match="240,5 lies outside the 240 x 80"):
        segtrack.detect(image, exclude=(240, 5))


def test_the_diameter_chooses_between_two_kinds():
    image = np.hstack([scattered(9, 64), np.pad(scattered(100, 1), 3)]) > 0
    small, large = (segtrack.detect(image, diameter=diameter) for diameter in (9, 200))
    assert (small.table()["pixels"] < 200).sum() == 64
    assert large.table()["pixels"].max() == pytest.approx(image[:, 184:].sum(), rel=0.1)
    assert (small.diameter, large.diameter) == (9, 200) and large.count < 10


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1)])
def test_a_volume_with_its_spacing(spacing):
    truth = balls(spacing)
    image = 100.0 * (truth > 0) + np.random.default_rng(0).normal(0, 10, truth.shape)
    found = segtrack.detect(image, channel_axis=None, spacing=np.multiply(spacing, 0.5))
    assert_found(found, truth, 0.7)
    assert found.table()["diameter"] == pytest.approx(8, rel=0.1)
    assert not found.table()["on_border"].any()
    assert found.overlay().shape == (*truth.shape[1:], 3)


@pytest.mark.parametrize(("radius", "tile_size"), [(5, 150), (11, 97), (40, 150)])
def test_tiles_change_nothing(radius, tile_size):
    truth = touching(radius, 250 // radius // 2 + 1, 400 // radius // 2 + 1)
    image, mask = pictured(truth), np.tri(*truth.shape, 200, bool)
    whole, tiled = (segtrack.detect(image, mask=mask, tile_size=size) for size in (None, tile_size))
    assert whole.count == tiled.count > 10 and whole.diameter == tiled.diameter
    assert (np.asarray(tiled.labels) != whole.labels).sum() <= 3  # from rounding
    for name, column in whole.table().items():
        assert tiled.table()[name] == pytest.approx(column, rel=0.02, abs=0.02), name
    assert (tiled.overlay() != whole.overlay()).mean() < 1e-3


def test_a_volume_of_one_slice_has_the_diameters_of_a_picture():
    image = pictured(scattered(30))
    found = segtrack.detect(image[None], channel_axis=None, spacing=(5, 1, 1))
    assert found.table()["diameter"] == pytest.approx(segtrack.detect(image).table()["diameter"])


def test_a_volume_in_tiles():
    truth = balls()
    assert_found(segtrack.detect(truth > 0, channel_axis=None, tile_size=38), truth, 0.7)


def test_a_large_array_is_worked_through_in_parts(monkeypatch):
    truth = touching(11, 8, 12)
    expected = segtrack.detect(truth > 0).labels
    monkeypatch.setattr(segtrack.defaults, "TILE_SIZE", 100)
    assert np.array_equal(segtrack.detect(truth > 0).labels, expected)


def test_the_input_is_neither_changed_nor_kept():
    image = pictured(scattered(20))
    copy = image.copy()
    found = segtrack.detect(image)
    assert np.array_equal(image, copy)
    image[:] = 0
    assert found.table()["mean_0"].min() > 100


def test_the_overlay_outlines_and_numbers():
    truth = scattered(50, 4)
    picture = segtrack.detect(pictured(truth, 30, 120, 0)).overlay()
    is_yellow, is_white = ((picture == colour).all(2) for colour in ((255, 230, 0), (255,) * 3))
    for label in range(1, 5):
        assert is_yellow[truth == label].sum() > 80 and is_white[truth == label].any()


@pytest.mark.parametrize(
    "options",
    [
        {"diameter": 0},
        {"diameter": np.nan},
        {"diameter": 1e9},
        {"band": 0},
        {"min_score": 2},
        {"min_size": 50, "max_size": 10},
        {"min_brightness": "high"},
        {"min_brightness": 9, "max_brightness": 1},
        {"color": "red"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(segtrack.UsageError, match=list(options)[-1]):
        segtrack.detect(np.eye(9), **options)


def test_the_weights_are_under_a_megabyte():
    files = [networks.CENTRE_NETWORK.path, networks.SIZE_NETWORK.path, score.SHIPPED]
    assert sum(file.stat().st_size for file in files) < 1e6
