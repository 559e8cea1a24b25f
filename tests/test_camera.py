"""The camera's motion, in clips that are cut from a photo along a known path."""

import itertools

import cv2
import numpy as np
import pytest
from conftest import DATA
from scenes import filmed, ground, with_ball

from segtrack.tracking.camera import EXACT, ROUGH, Camera
from segtrack.tracking.similarity import STILL, Similarity

PHOTO = cv2.resize(cv2.imread(str(DATA / "coffee.png"), cv2.IMREAD_COLOR_RGB), (1200, 800))
COUNT = 40
STEPS = np.arange(COUNT)
SHAKE = np.random.default_rng(0).normal(0, 4, (2, COUNT))
# The camera's x, y, turn and zoom.
MOVES = {
    "pan": (300 + 14 * STEPS, 400, 0, 1),
    "creep": (600 + 0.05 * STEPS, 400, 0, 1),
    "shake": (600 + SHAKE[0], 400 + SHAKE[1], 0.1 * SHAKE[0], 1),
    "roll": (600, 400, 0.8 * STEPS, 1),
    "zoom": (600, 400, 0, 1.01**STEPS),
}


def follow(frames, targets=()):
    """From the first frame to the last, and whether every step was measured."""
    camera, whole, is_held = Camera(frames[0], EXACT, targets), STILL, True
    for frame in frames[1:]:
        whole = whole.then(camera.update(frame, targets))
        is_held &= camera.is_held
    return whole, is_held


def noisy(frames, deviation=3):
    rng = np.random.default_rng(0)
    return [np.uint8((one + rng.normal(0, deviation, one.shape)).clip(0, 255)) for one in frames]


def film(move):
    path = zip(*np.broadcast_arrays(*MOVES[move]), strict=True)
    shots = [filmed(PHOTO, float(x), float(y), (480, 320), turn, zoom) for x, y, turn, zoom in path]
    return noisy([frame for frame, _ in shots]), [matrix for _, matrix in shots]


def moved(point, start, end):
    return end @ (*cv2.invertAffineTransform(start) @ (*point, 1), 1)


@pytest.mark.parametrize("move", MOVES)
def test_the_whole_motion_is_measured(move):
    frames, matrices = film(move)
    whole, is_held = follow(frames)
    assert is_held
    for point in ((60, 60), (420, 260)):
        assert whole.inverse(point) == pytest.approx(
            moved(point, matrices[-1], matrices[0]), abs=1.5
        )


@pytest.mark.parametrize("move", MOVES)
def test_each_step_is_found_roughly(move):
    frames, matrices = film(move)
    camera, point = Camera(frames[0], ROUGH), (150, 100)
    found = [camera.update(frame)(point) for frame in frames[1:]]
    true = [moved(point, *pair) for pair in itertools.pairwise(matrices)]
    assert np.linalg.norm(np.subtract(found, true), axis=1).mean() < 1


@pytest.mark.parametrize("gain", [1, 0.002], ids=["wide", "faint"])
def test_measured_frames_are_followed_too(gain):
    frames = [filmed(PHOTO[..., 1], 400 + 5 * n, 400)[0] * np.float32(gain) + 900 for n in range(9)]
    assert follow(frames)[0]((160, 120)) == pytest.approx((120, 120), abs=0.5)


@pytest.mark.parametrize("in_step", [True, False], ids=["marching", "milling"])
def test_a_fixed_camera_stays_exactly_still_behind_a_crowd(in_step):
    rng, frames = np.random.default_rng(0), []
    starts = rng.uniform((0, 0), (480, 260), (40, 2))
    velocities = np.tile([3, 0], (40, 1)) if in_step else rng.normal(0, 2, (40, 2))
    coats = [cv2.resize(rng.integers(0, 256, (6, 4, 3), np.uint8), (40, 60)) for _ in starts]
    for number in range(COUNT):
        frame = filmed(PHOTO, 600, 400, (520, 320))[0]
        for coat, (x, y) in zip(
            coats, np.int_(starts + number * velocities) % (480, 260), strict=True
        ):
            frame[y : y + 60, x : x + 40] = coat
        frames.append(frame)
    assert follow(noisy(frames))[0] == STILL


def test_a_logo_does_not_hold_a_camera_that_moves():
    frames = [filmed(PHOTO, 400 + 4 * n, 400, (480, 320))[0] for n in range(20)]
    for frame in frames:
        for corner in ((8, 24), (330, 24), (8, 310), (330, 310)):
            cv2.putText(frame, "12:34 LIVE", corner, 0, 0.7, (255, 255, 255), 2)
    assert follow(frames)[0]((240, 160)) == pytest.approx((240 - 76, 160), abs=1)


def test_a_large_target_that_the_camera_follows_is_not_taken_for_the_background():
    frames = [filmed(PHOTO, 400 + 4 * n, 400, (480, 320))[0] for n in range(20)]
    for frame in frames:
        frame[40:280, 70:410] = ground((240, 340))
    whole, _ = follow(frames, targets=[(70, 40, 340, 240)])
    assert whole((240, 160)) == pytest.approx((240 - 76, 160), abs=1)


@pytest.mark.parametrize("deviation", [0, 2, 20])
def test_a_blank_background_gives_nothing_to_hold_on_to(deviation):
    blank = np.full((240, 320, 3), 90, np.uint8)
    frames = noisy([with_ball(blank, 60 + 4 * n, 120, 20) for n in range(20)], deviation)
    assert follow(frames) == (STILL, False)


@pytest.mark.parametrize("paces", [[3], [3, -2], [2, -3, 4, -1]])
def test_passers_by_before_a_bare_wall_do_not_move_the_camera(paces):
    frames = np.full((30, 360, 640, 3), 190, np.uint8)
    for at, pace in enumerate(paces):
        for number, frame in enumerate(frames):
            frame[60 + 20 * at :, 100 + 120 * at + pace * number :][:160, :60] = ground(
                (160, 60), at
            )
    assert follow(noisy(frames, 1))[0] == STILL


def test_similarities_compose_and_undo():
    first, second = Similarity(2j, 1), Similarity(0.5, 3 - 1j)
    assert first((1, 0)) == (1, 2)
    assert first.then(second)((1, 0)) == second((1, 2))
    assert first.inverse((1, 2)) == (1, 0)
