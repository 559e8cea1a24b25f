"""A picture's scale, and the default on pictures that are large in either way."""

import cv2
import numpy as np
import pytest
from scenes import agreement, discs

import segtrack
from segtrack.segmentation.pixels import Layout
from segtrack.segmentation.scale import scale_limits


def scale_of(image, **options):
    return segtrack.segment(image, merge=0, **options)._statistics.scale


def test_an_enlarged_photo_has_a_larger_scale_and_a_wider_field_has_not(photo):
    assert scale_of(cv2.resize(photo, None, fx=5, fy=5)) == pytest.approx(5 * scale_of(photo), 0.01)
    field, _ = discs()
    assert scale_of(np.tile(field, (3, 3))) == scale_of(np.tile(field, (5, 5))) < 1.5


def test_tiles_find_the_scale_of_the_whole():
    image = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(900, 1100)), (0, 0), 11)
    mask = image < 1.5 * image.std()
    least, most = scale_limits(Layout(image.shape, 1, None, "bands", (1, 1)))
    assert least < scale_of(image, mask=mask) == scale_of(image, mask=mask, tile_size=300) < most


def test_a_scene_far_larger_than_any_photo_is_seen_in_detail():
    camera, mosaic = (
        scale_limits(Layout((side, side), 3, 2, "rgb", (1, 1))) for side in (7000, 300_000)
    )
    assert mosaic[0] == mosaic[1] < camera[1] / 4


@pytest.mark.parametrize("zoom", [3, 10])
def test_an_enlarged_photo_gives_much_the_same(photo, zoom):
    enlarged = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    labels = segtrack.segment(enlarged).labels[zoom // 2 :: zoom, zoom // 2 :: zoom]
    assert agreement(labels, segtrack.segment(photo).labels) > 0.6


def test_a_wide_field_keeps_its_small_objects():
    assert segtrack.segment(np.tile(discs()[0], (4, 3))).count == 12 * 200 + 1
