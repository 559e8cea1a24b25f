"""Merging, cuts and the result."""

import itertools
import pickle

import cv2
import numpy as np
import pytest
from scenes import agreement, assert_valid_labels, discs
from skimage.measure import regionprops_table

import segtrack


@pytest.fixture(scope="module")
def result(photo):
    return segtrack.segment(photo)


def test_the_default_finds_the_things_in_a_photo(result):
    assert_valid_labels(result.labels)
    assert 4 <= result.count <= 40
    coffee, rim, saucer, table, more_table = result.labels[
        [72, 25, 130, 60, 170], [145, 145, 215, 280, 280]
    ]
    assert len({coffee, rim, saucer, table}) == 4
    assert table == more_table


def test_cuts_are_nested_and_equal_a_fresh_run(photo, result):
    cuts = [result.cut(merge=merge) for merge in (0, 0.1, 0.5, 0.8, 1)]
    assert cuts[0].count > 300
    assert cuts[-1].count == 1
    for fine, coarse in itertools.pairwise(cuts):
        assert_valid_labels(coarse.labels)
        assert len(np.unique(fine.labels * 10_000 + coarse.labels)) == fine.count
    assert np.array_equal(cuts[0].labels, segtrack.segment(photo, merge=0).labels)
    assert np.array_equal(segtrack.segment(photo, merge=0).cut().labels, result.labels)


@pytest.mark.parametrize("regions", [1, 8, 100])
def test_a_count_is_met(photo, regions):
    assert segtrack.segment(photo, regions=regions).labels.max() == regions


def test_strength_is_where_a_region_next_merges(result):
    weakest = result.table()["strength"].min()
    assert result.cut(merge=weakest).count == result.count > result.cut(merge=weakest + 1e-9).count


def test_the_table_matches_scikit_image(photo):
    result = segtrack.segment(photo, spacing=(0.5, 0.25))
    table = result.table()
    names = ("area", "centroid", "bbox", "intensity_mean", "intensity_std")
    expected = regionprops_table(result.labels, photo.astype(float), names, spacing=(0.5, 0.25))
    pairs = {
        "area": "area",
        "centroid_x": "centroid-1",
        "centroid_y": "centroid-0",
        "x": "bbox-1",
        "y": "bbox-0",
    }
    for ours, theirs in (
        pairs | {"mean_2": "intensity_mean-2", "std_0": "intensity_std-0"}
    ).items():
        assert np.allclose(table[ours], expected[theirs]), ours
    assert np.array_equal(table["x"] + table["width"], expected["bbox-3"])


def test_a_result_outlives_its_buffer_and_shows_itself(photo):
    buffer = photo.copy()
    result = segtrack.segment(buffer)
    buffer[:] = 0
    result = pickle.loads(pickle.dumps(result))
    first = result.labels == 1
    assert np.allclose(result.render()[first], photo[first].mean(0), atol=0.5)
    assert cv2.imdecode(np.frombuffer(result._repr_png_(), np.uint8), 1).shape == photo.shape
    assert repr(result) == f"Segmentation({result.count} regions, shape (200, 300))"


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize(("contrast", "noise", "radius"), [(100, 10, 5), (45, 8, 6), (-50, 2, 4)])
def test_small_discs_survive(channels, contrast, noise, radius):
    image, truth = discs(channels, contrast, noise, radius)
    result = segtrack.segment(image)
    assert result.count == 201
    assert agreement(result.labels, truth) > 0.95


@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_large_square_does_not_erase_the_discs(channels):
    image, _ = discs(channels)
    ground, _ = discs(channels, contrast=0)
    ground[50:200, 100:250] += 60
    assert segtrack.segment(np.concatenate([image, ground])).count == 202


@pytest.mark.parametrize("zoom", [1, 2])
def test_a_screenshot_gives_its_cards(zoom):
    truth = np.zeros((500 * zoom, 800 * zoom), np.uint8)
    truth[: 50 * zoom] = 1
    corners = [(zoom * x, zoom * y) for y in (74, 270) for x in (24, 282, 540)]
    for card, (x, y) in enumerate(corners):
        truth[y:, x:][: 172 * zoom, : 234 * zoom] = 2 + card
        truth[y + 120 * zoom :, x + 20 * zoom :][: 32 * zoom, : 80 * zoom] = 8 + card
    colours = [(243, 244, 246), (31, 58, 104), *[(255, 255, 255)] * 6, *[(37, 99, 235)] * 6]
    image = np.uint8(colours)[truth]
    for x, y in corners:
        place = (x + 20 * zoom, y + 40 * zoom)
        cv2.putText(image, "Orders this week", place, 0, 0.5 * zoom, (20, 20, 20), 1, cv2.LINE_AA)
    result = segtrack.segment(image)
    assert result.count == 14
    assert agreement(result.labels, truth) > 0.98


def test_touching_blurred_blobs_are_told_apart():
    y, x = np.indices((200, 300))
    centres = [
        (30 + 60 * (n // 6), 25 + 46 * (n % 6) + 22 * pair)
        for n in range(18)
        for pair in range(1 + (n % 6 == 5))
    ]
    image = sum(90 * np.exp(-((((y - cy) ** 2 + (x - cx) ** 2) / 75) ** 1.5)) for cy, cx in centres)
    labels = segtrack.segment(image + np.random.default_rng(0).normal(20, 3, image.shape)).labels
    assert (
        len({labels[0, 0], *(labels[centre] for centre in centres)})
        == len(centres) + 1
        == labels.max()
    )


@pytest.mark.parametrize("jpeg", [False, True])
def test_a_drawing_gives_its_shapes(jpeg):
    image = np.full((200, 300, 3), 245, np.uint8)
    style = cv2.LINE_AA if jpeg else cv2.LINE_8
    cv2.rectangle(image, (20, 20), (120, 90), (200, 30, 30), -1)
    cv2.rectangle(image, (121, 20), (170, 90), (170, 60, 30), -1)
    cv2.circle(image, (230, 60), 35, (30, 30, 200), -1, style)
    cv2.circle(image, (230, 60), 9, (250, 220, 0), -1, style)
    cv2.fillPoly(image, [np.array([(40, 180), (100, 120), (160, 180)])], (215, 215, 215), style)
    if jpeg:
        image = cv2.imdecode(cv2.imencode(".jpg", image)[1], 1)
    labels = segtrack.segment(image).labels
    assert len(set(labels[[5, 50, 50, 35, 60, 160], [5, 50, 150, 230, 230, 100]])) == 6
    assert jpeg or labels.max() == 6
    assert np.sort(np.bincount(labels.ravel()))[-6:].sum() > 0.99 * labels.size


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((30, 40)),
        np.full((30, 40, 3), 7, np.uint8),
        np.ones((1, 1)),
        np.random.default_rng(0).normal(size=(150, 200)),
    ],
)
def test_nothing_to_see_is_one_region(image):
    assert segtrack.segment(image).count == 1
