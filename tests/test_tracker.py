"""One target and several, in scenes whose truth is known."""

import cv2
import numpy as np
import pytest
from conftest import DATA
from scenes import BLUE, GREEN, RED, box_of, frame_with, ground, rolling

import segtrack
from segtrack.shapes import overlap

START = box_of(40, 80, 12)
CUES = [("color", "template"), ("color",), ("template",)]


@pytest.mark.parametrize("cues", CUES)
def test_follows_a_curved_path_to_a_fraction_of_a_pixel(cues):
    path = [(40 + 2.3 * n, 80 + 30 * np.sin(n / 9)) for n in range(50)]
    targets = list(
        segtrack.track((frame_with((*place, 12, RED)) for place in path), START, cues=cues)
    )
    assert targets[0].box == START
    assert {target.state for target in targets} == {"tracked"}
    assert (
        np.linalg.norm(np.subtract([target.center for target in targets], path), axis=1).mean()
        < 0.8
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame[..., 1],
        lambda frame: frame[..., 1].astype(np.uint16) * 3 + 30_000,
        lambda frame: frame[..., 1] // 16,
        lambda frame: frame / 255,
        lambda frame: frame[..., ::-1],
        lambda frame: np.dstack([frame, frame[..., 0]]).astype(np.int32),
    ],
)
def test_any_kind_of_frame(convert):
    *_, last = segtrack.track(map(convert, rolling()), START)
    assert overlap(last.box, box_of(78, 80, 12)) > 0.8


@pytest.mark.parametrize("cues", CUES[:2])
def test_the_box_follows_a_growing_disc(cues):
    frames = [frame_with((120, 80, radius, RED)) for radius in np.linspace(10, 25, 50)]
    *_, last = segtrack.track(frames, box_of(120, 80, 10), cues=cues)
    assert overlap(last.box, box_of(120, 80, 25)) > 0.7


@pytest.mark.parametrize("gains", [np.where(np.arange(40) < 5, 1, 1.05), 0.99 ** np.arange(40)])
def test_flicker_and_bleaching_do_not_lose_a_faint_16_bit_target(gains):
    rng, frames = np.random.default_rng(0), np.full((40, 100, 200), 1040.0)
    for index, frame in enumerate(frames):
        cv2.circle(frame, (30 + 3 * index, 50), 10, 1200, -1)
    frames = np.uint16(frames * gains[:, None, None] + rng.normal(0, 3, frames.shape))
    targets = list(segtrack.track(frames, box_of(30.5, 50.5, 10.5)))
    assert {target.state for target in targets} == {"tracked"}
    assert targets[-1].center == pytest.approx((147.5, 50.5), abs=1)


def test_the_box_follows_a_turning_bar():
    def bar(angle):
        corners = cv2.boxPoints(((120, 80), (60, 16), angle)).round().astype(np.int32)
        return cv2.fillPoly(ground(), [corners], RED)

    *_, last = segtrack.track(map(bar, range(0, 91, 2)), (90, 72, 60, 16))
    assert overlap(last.box, (112, 50, 16, 60)) > 0.6


@pytest.mark.parametrize("cues", CUES)
@pytest.mark.parametrize("empty", [ground(), 0 * ground()])
def test_a_vanished_target_is_occluded_and_then_lost(empty, cues):
    targets = list(segtrack.track([*rolling(10), *[empty] * 100], START, cues=cues))
    assert "tracked" not in {target.state for target in targets[11:]}
    assert targets[12].state == "occluded"
    assert targets[12].score < 0.4 < targets[9].score
    assert (targets[-1].state, targets[-1].box, targets[-1].score) == ("lost", None, 0)


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize(
    ("hidden", "shape", "place"), [(15, (160, 240), (90, 80)), (40, (720, 1280), (1100, 600))]
)
def test_a_hidden_target_is_found_again(hidden, shape, place, grey):
    frames = [frame_with((40, 80, 12, RED), shape=shape)] * 5 + [ground(shape)] * hidden
    frames += [frame_with((*place, 12, RED), shape=shape)] * 12
    *_, last = segtrack.track([frame[..., 1] if grey else frame for frame in frames], START)
    assert last.state == "tracked"
    assert overlap(last.box, box_of(*place, 12)) > 0.7


def test_an_occluder_is_not_learned():
    frames = [frame_with((40 + 2 * n, 80, 12, RED)) for n in range(80)]
    for frame in frames:
        frame[:, 90:135] = ground(seed=1)[:, 90:135] * (0.3, 0.5, 1.2)
    targets = list(segtrack.track(frames, START))
    assert targets[36].state == "occluded"
    assert overlap(targets[-1].box, box_of(198, 80, 12)) > 0.7


@pytest.mark.parametrize(
    "box", [(40, 60, 1, 40), (-12, 70, 24, 24), (0, 0, 240, 160), (239, 159, 1, 1), (5, 5, 200, 1)]
)
def test_awkward_boxes_give_finite_output(box):
    for target in segtrack.track(rolling(8), box, outline=True):
        assert target.box is None or (np.isfinite(target.box).all() and min(target.box[2:]) > 0)
        assert 0 <= target.score <= 1


@pytest.mark.parametrize(
    ("box", "words"),
    [
        ((300, 0, 9, 9), "outside"),
        ((0, 0, 0, 9), "above 0"),
        ((1, 2, 3), "x, y, width"),
        ((0, 0, np.nan, 1), "x, y, width"),
        ((0.1, 0.1, 0.2, 0.2), "in pixels"),
    ],
)
def test_bad_boxes_are_refused(box, words):
    with pytest.raises(ValueError, match=words):
        segtrack.Tracker(ground(), box)


def test_a_frame_of_another_size_is_refused():
    with pytest.raises(ValueError, match="all must be alike"):
        segtrack.Tracker(ground(), START).update(ground((10, 10)))


def test_the_bundled_clip():
    targets = list(segtrack.track(DATA / "box.mp4", (278, 20, 272, 210)))
    assert len(targets) == 180
    assert {target.state for target in targets} == {"tracked"}
    for frame, target in list(zip(segtrack.run(DATA / "box.mp4"), targets, strict=True))[::20]:
        yellow = cv2.inRange(
            cv2.cvtColor(frame.image, cv2.COLOR_RGB2HSV), (15, 170, 130), (30, 255, 255)
        )
        assert overlap(target.box, cv2.boundingRect(cv2.medianBlur(yellow, 7))) > 0.55


@pytest.mark.parametrize("offset", [0, 8])
def test_twins_that_cross_keep_their_own_ways(offset):
    paths = [((40 + 3 * n, 76), (200 - 3 * n, 76 + offset)) for n in range(52)]
    frames = [frame_with(*((*place, 12, RED) for place in places)) for places in paths]
    tracker = segtrack.MultiTracker()
    ids = [tracker.add(frames[0], box_of(*place, 12)) for place in paths[0]]
    targets = [tracker.update(frame) for frame in frames[1:]][-1]
    assert [target.id for target in targets] == ids == [1, 2]
    assert np.allclose([target.center for target in targets], paths[-1], atol=3)


def test_removing_one_of_three_leaves_the_others_unchanged():
    frames = [
        frame_with(
            *((40 + 2 * n, y, 10, colour) for y, colour in ((30, RED), (80, BLUE), (130, GREEN)))
        )
        for n in range(12)
    ]
    outcomes = []
    for remove in (False, True):
        tracker = segtrack.MultiTracker()
        for y in (30, 80, 130):
            tracker.add(frames[0], box_of(40, y, 10))
        tracker.update(frames[1])
        if remove:
            tracker.remove(2)
        outcomes.append([tracker.update(frame) for frame in frames[2:]][-1])
    assert outcomes[1] == outcomes[0][::2]
    tracker.correct(1, frames[-1], box_of(62, 80, 10))
    assert tracker.update(frames[-1])[0].center == pytest.approx((62, 80), abs=1)
    with pytest.raises(ValueError, match="no target 2"):
        tracker.remove(2)
