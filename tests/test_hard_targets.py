"""Targets that are small and fast, that tumble, that a camera jolts, or that have a twin."""

import cv2
import numpy as np
import pytest
from conftest import DATA
from scenes import RED, box_of, filmed, frame_with, ground, with_ball

import segtrack
from segtrack.shapes import overlap

PHOTO = cv2.resize(cv2.imread(str(DATA / "coffee.png"), cv2.IMREAD_COLOR_RGB), (720, 480))
TENNIS, WHITE = (205, 240, 70), (240, 240, 240)


def errors_of(targets, path):
    assert {target.state for target in targets} == {"tracked"}
    return np.linalg.norm(np.subtract([target.center for target in targets], path), axis=1)


def rebounding(count, speed):
    """From corner to corner of the photo, off its sides."""
    free, room = np.outer(np.arange(count), (0.8 * speed, 0.6 * speed)) + 7, np.array([660, 420])
    return 30 + room - abs(free % (2 * room) - room)


@pytest.mark.parametrize("shutter", [0, 0.4])
@pytest.mark.parametrize(
    ("radius", "colour"), [(6, TENNIS), (8, (60, 220, 220)), (12, (30, 60, 220))]
)
def test_a_ball_at_four_widths_a_frame_is_followed_through_its_bounces(radius, colour, shutter):
    path = rebounding(24, 8 * radius)
    streaks = shutter * np.diff(path, axis=0, prepend=path[:1])
    frames = [with_ball(PHOTO, *at, radius, colour, s) for at, s in zip(path, streaks, strict=True)]
    targets = list(segtrack.track(frames, box_of(*path[0], radius)))
    assert errors_of(targets, path).max() < radius


def test_dropped_frames_are_allowed_for():
    numbers = np.array([0, 1, 2, 3, 6, 7, 8, 12, 13, 15])
    path = np.column_stack([30 + 42 * numbers, 400 - 60 * numbers + 3.5 * numbers**2])
    frames = [with_ball(PHOTO, *place, 7, TENNIS) for place in path]
    tracker = segtrack.Tracker(frames[0], box_of(*path[0], 7))
    steps = zip(frames[1:], np.diff(numbers) / 60, strict=True)
    assert errors_of([tracker.update(frame, dt=dt) for frame, dt in steps], path[1:]).max() < 3


def test_a_ball_that_is_hit_from_rest_is_followed():
    path = [(100 + 50 * max(n - 20, 0), 240) for n in range(30)]
    frames = [with_ball(PHOTO, *place, 8, TENNIS) for place in path]
    assert errors_of(list(segtrack.track(frames, box_of(100, 240, 8))), path).max() < 3


def test_a_jolted_camera_does_not_swap_a_target_for_its_neighbour():
    world = PHOTO
    for x in range(260, 480, 30):
        world = with_ball(world, x, 240, 7, TENNIS)
    views = 360 + np.random.default_rng(0).uniform(-16, 16, 40)
    frames = [filmed(world, x, 240, (480, 320))[0] for x in views]
    path = [(240 + 350 - x, 160) for x in views]
    assert errors_of(list(segtrack.track(frames, box_of(*path[0], 7))), path).max() < 3


def test_a_thin_thing_that_tumbles_keeps_its_box():
    def rod(number):
        corners = cv2.boxPoints(((50 + 3 * number, 80), (56, 12), 14 * number))
        return cv2.fillPoly(
            ground(), [np.int32(16 * corners)], RED, cv2.LINE_AA, 4
        ), cv2.boundingRect(corners)

    frames, boxes = zip(*map(rod, range(45)), strict=True)
    targets = list(segtrack.track(frames, boxes[0]))
    assert {target.state for target in targets} == {"tracked"}
    assert np.mean([overlap(t.box, box) for t, box in zip(targets, boxes, strict=True)]) > 0.7


def with_twin(own, twin):
    """The targets, for a ball and its twin that take these paths. None is out of sight."""
    frames = [
        frame_with(*((*place, 12, RED) for place in places if place), shape=(200, 400))
        for places in zip(twin, own, strict=True)
    ]
    return list(segtrack.track(frames, box_of(*own[0], 12)))


@pytest.mark.parametrize("pace", [0, 1.5])
@pytest.mark.parametrize("away", [45, 90, 250])
def test_a_twin_is_not_taken_while_the_target_is_hidden(away, pace):
    own = [None if 15 <= n < 60 else (60, 100) for n in range(70)]
    targets = with_twin(
        own, [(60 + away + pace * n * 0.5, 100 + pace * n * 0.5) for n in range(70)]
    )
    assert "tracked" not in {target.state for target in targets[15:60]}
    assert errors_of(targets[-5:], own[-5:]).max() < 3


def test_a_twin_that_crosses_costs_some_certainty():
    own, far = [(60 + 4 * n, 100) for n in range(70)], [(340 - 4 * n, 30) for n in range(70)]
    alone, crossed = (with_twin(own, twin)[-1] for twin in (far, [(x, 104) for x, _ in far]))
    assert errors_of([alone, crossed], own[-1]).max() < 3
    assert crossed.score < alone.score - 0.02


@pytest.mark.parametrize("pace", [4, 10])
@pytest.mark.parametrize("is_cradle", [False, True], ids=["both rebound", "one stops"])
def test_twins_that_collide_are_not_swapped_in_silence(is_cradle, pace):
    steps = np.arange(-14, 15) * pace
    own = [(188 - (max(-step, 0) if is_cradle else abs(step)), 100) for step in steps]
    twin = [(212 + (max(step, 0) if is_cradle else abs(step)), 100) for step in steps]
    targets = with_twin(own, twin)
    assert targets[-1].center == pytest.approx(own[-1], abs=3)
    assert targets[-1].score < targets[5].score - 0.05


def test_twins_that_linger_together_cannot_be_told_apart():
    gaps = [3 * max(25 - n, n - 65, 0) for n in range(90)]
    last = with_twin([(200 - gap, 100) for gap in gaps], [(200 + gap, 100) for gap in gaps])[-1]
    assert last.state != "tracked"
    assert last.score < 0.6


def test_frames_may_come_in_one_buffer():
    frames = [with_ball(PHOTO, *place, 8, WHITE) for place in rebounding(8, 50)]
    buffer, box = frames[0].copy(), box_of(37, 37, 8)
    tracker, targets = segtrack.Tracker(buffer, box), []
    for buffer[:] in frames[1:]:
        targets.append(tracker.update(buffer))
    assert targets == list(segtrack.track(frames, box))[1:]
