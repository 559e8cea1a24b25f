"""Each part of the tracker in a scene that needs it: the scene is lost when the part is off."""

import cv2
import msgspec
import numpy as np
import pytest
from scenes import box_of, frame_with, ground, rolling, write_video

import segtrack
from segtrack import defaults
from segtrack.shapes import overlap
from segtrack.tracking.config import CONFIG
from segtrack.tracking.footage import Reel
from segtrack.tracking.kernel_tracker import KernelTracker
from segtrack.tracking.state import CERTAIN, Evidence, expected_overlap, next_status, reported

NEVER = 1e9
SHAPE = (240, 480)


def texture(seed, size=(64, 64)):
    """Blotches like the ground's, but sharper, so that colour alone cannot follow them."""
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 1, size), (0, 0), 4)
    return np.float32(noise / noise.std())


def card(face, x, y, width=40, height=40, angle=0.0):
    """A frame with a textured rectangle on the ground, and the box of the ellipse in it."""
    corners = cv2.boxPoints(((x - 0.5, y - 0.5), (width, height), angle))
    warp = cv2.getAffineTransform(np.float32([[0, 63], [0, 0], [63, 0]]), corners[:3])
    grey = np.uint8(np.clip(110 + 22 * face, 0, 255))
    frame = cv2.warpAffine(
        np.dstack([grey] * 3), warp, SHAPE[::-1], ground(SHAPE), borderMode=cv2.BORDER_TRANSPARENT
    )
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    wide, tall = np.hypot(width * cos, height * sin), np.hypot(width * sin, height * cos)
    return frame, (x - wide / 2, y - tall / 2, wide, tall)


def changing_face():
    """It turns into another face altogether, three times over."""
    for number, turn in enumerate(np.linspace(0, 2.999, 200)):
        old, new, angle = texture(int(turn)), texture(int(turn) + 1), turn % 1 * np.pi / 2
        yield card(np.cos(angle) * old + np.sin(angle) * new, 60 + 1.7 * number, 120)


def approaching():
    return (card(texture(0), 240, 120, side, side) for side in np.geomspace(30, 100, 70))


def receding():
    return (card(texture(0), 240, 120, side, side) for side in np.geomspace(100, 30, 70))


def widening():
    return (card(texture(0), 240, 120, 50 * by, 50 / by) for by in np.geomspace(1, 1.7, 50))


def turning():
    return (card(texture(0), 240, 120, 80, 32, angle) for angle in np.linspace(0, 90, 30))


def speeding():
    """In the end it moves nearly two of its own widths in a frame."""
    return (card(texture(0), 20 + 1.9 * number**2, 120, 28, 28) for number in range(16))


def reappearing():
    yield from (card(texture(0), 60 + number, 60) for number in range(10))
    yield from [(ground(SHAPE), None)] * 20
    yield from (card(texture(0), 380 + number, 180) for number in range(20))


def reappearing_with_a_far_twin():
    """It comes back nearby, a little changed, while an exact copy shows up far away."""
    yield from (card(texture(0), 100 + number, 60, 30, 30) for number in range(10))
    yield from [(ground(SHAPE), None)] * 8
    face, (twin, _) = texture(0) + 0.4 * texture(5), card(texture(0), 400, 180, 30, 30)
    for number in range(16):
        frame, box = card(face / face.std(), 110 + number, 160, 30, 30)
        yield np.where(twin != ground(SHAPE), twin, frame), box


def zooming():
    """It grows by more in a frame than the scale estimator tries."""
    return (card(texture(0), 240, 120, side, side) for side in 30 * 1.06 ** np.arange(26))


def jumping():
    """It lands past the edge of the search window, and the clip ends there."""
    yield from (card(texture(0), 200 + number, 120) for number in range(10))
    yield card(texture(0), 155, 135)


def fading():
    """It slowly sinks into noise, until it responds far less than at first."""
    for number, noise in enumerate(np.linspace(0, 1, 200)):
        face = texture(0) + 2.8 * noise * texture(1 + number)
        yield card(face / face.std(), 60 + 1.7 * number, 120)


# Each scene, and the constants that turn off what it needs.
NEEDS = {
    changing_face: {"template": {"memory": NEVER, "warm_up": 0.0}},
    approaching: {"scale": {"size_gain": 0.0, "zoom_gain": 0.0}},
    receding: {"scale": {"size_gain": 0.0}},
    widening: {"scale": {"aspect_gain": 0.0}},
    turning: {"scale": {"angle_gain": 0.0}},
    speeding: {"motion": {"quick_gain": 0.0, "slow_gain": 0.0, "sharpness": 0.0}},
    zooming: {"scale": {"zoom_gain": CONFIG.scale.size_gain}},
    jumping: {"redetection": {"enough_confidence": 0.0}},
    fading: {"baseline": {"memory": NEVER}},
    reappearing: {"search": {"least_elsewhere": NEVER}},
    reappearing_with_a_far_twin: {"redetection": {"scan_prior": NEVER, "anywhere_after": 0.0}},
}
NO_CORRECTION = {"refiner": {"gain": 0.0, "urgency": 0.0}}
# For some, another part can stand in, and so must be off to show what this one does.
STAND_INS = {
    approaching: NO_CORRECTION,
    widening: NO_CORRECTION,
    turning: NO_CORRECTION,
    zooming: NO_CORRECTION,
    speeding: {"search": {"least_elsewhere": NEVER, "least_erratic": NEVER}},
    # The box network also speaks through the confidence and through the score.
    fading: NO_CORRECTION | {"search": {"worth_weight": 0.0}, "state": {"sure_score": 0.0}},
}
every_scene = pytest.mark.parametrize("scene", NEEDS, ids=lambda scene: scene.__name__)


def ends_well(targets, truth):
    """It is tracked throughout the last quarter, and its last box is right."""
    is_tracked = all(target.state == "tracked" for target in targets[3 * len(targets) // 4 :])
    return is_tracked and overlap(targets[-1].box, truth) > 0.65


@every_scene
def test_the_target_is_held(scene):
    frames, boxes = zip(*scene(), strict=True)
    assert ends_well(list(segtrack.track(frames, boxes[0])), boxes[-1])


def is_held(scene, changes):
    sections = {
        name: msgspec.structs.replace(getattr(CONFIG, name), **values)
        for name, values in changes.items()
    }
    frames, boxes = zip(*scene(), strict=True)
    config = msgspec.structs.replace(CONFIG, **sections)
    tracker = KernelTracker(frames[0], boxes[0], defaults.CUES, config)
    _, *footages = map(Reel().advance, frames)
    return ends_well([tracker.update(footage, None) for footage in footages], boxes[-1])


@every_scene
def test_the_scene_does_need_its_part(scene):
    others = STAND_INS.get(scene, {})
    assert is_held(scene, others)
    assert not is_held(scene, others | NEEDS[scene])


def test_colour_is_learned():
    hues = np.uint8([[(hue, 200, 220) for hue in np.linspace(0, 40, 200)]])
    colours = cv2.cvtColor(hues, cv2.COLOR_HSV2RGB)[0].tolist()
    frames = [frame_with((20 + n, 80, 12, colour)) for n, colour in enumerate(colours)]
    noise = np.random.default_rng(0).normal(0, 6, frames[0].shape)
    frames = [np.uint8((frame + noise).clip(0, 255)) for frame in frames]
    targets = list(segtrack.track(frames, box_of(20, 80, 12), cues=["color"]))
    assert ends_well(targets, box_of(219, 80, 12))


def test_the_state_machine():
    config = CONFIG.state
    between = (config.hold_confidence + config.regain_confidence) / 2
    assert next_status(CERTAIN, between, 0.1, config) == ("tracked", between, 0)
    hidden = next_status(CERTAIN, 0.1, 0.1, config)
    assert hidden == ("occluded", 0.1, 0.1)
    assert next_status(hidden, between, 0.1, config) == ("occluded", between, 0.2)
    lost = next_status(hidden, 0.1, config.lost_after, config)
    assert lost.state == next_status(lost, between, 0.1, config).state == "lost"
    for missing in (hidden, lost):
        assert next_status(missing, 1.0, 0.1, config) == CERTAIN


def test_the_score_falls_with_the_evidence():
    clear = Evidence(1.0, 0.9, 0.9, 0.8, 0.6)
    faint = clear._replace(confidence=0.5, worth=0.6, match=0.5, first_match=0.4)
    hidden = Evidence(0.1, is_missing=True, missing=0.1)
    steps = clear, faint, hidden, hidden._replace(missing=0.7)
    scores = [expected_overlap(evidence, CONFIG.score) for evidence in steps]
    assert 1 >= scores[0] > scores[1] > scores[2] > scores[3] >= 0


@pytest.mark.parametrize(
    ("score", "identity", "state"),
    [(0.8, 1, "tracked"), (0.8, 0.9, "tracked"), (0.8, 0.5, "occluded"), (0.2, 1, "occluded")],
)
def test_a_doubtful_target_is_not_called_tracked(score, identity, state):
    target = reported(segtrack.Target((0, 0, 9, 9), score, "tracked"), identity, CONFIG.state)
    assert (target.box, target.score, target.state) == ((0, 0, 9, 9), score * identity, state)


@pytest.mark.parametrize(
    ("selection", "occluded"),
    [
        ({}, 25),
        ({"fps": 10}, 8),
        ({"fps": 90}, 76),
        ({"fps": 90, "step": 3}, 25),
        ({"fps": 0.1}, 25),
    ],
)
def test_a_target_is_lost_after_a_time_unless_the_clip_is_a_time_lapse(selection, occluded):
    frames = rolling(6, step=1) + [ground()] * 90
    states = [target.state for target in segtrack.track(frames, box_of(40, 80, 12), **selection)]
    assert (states.count("occluded"), states[-1]) == (occluded, "lost")


def test_a_video_gives_its_own_rate():
    clip = write_video("clip.mp4", rolling(6) + [ground()] * 30)  # at 25 frames a second
    states = [target.state for target in segtrack.track(clip, box_of(40, 80, 12))]
    assert states.count("occluded") == 21


@pytest.mark.parametrize("dt", [0, -1, np.nan, "1"])
def test_a_bad_interval_is_refused(dt):
    with pytest.raises(segtrack.UsageError, match="dt must be"):
        segtrack.Tracker(ground(), (9, 9, 20, 20)).update(ground(), dt=dt)
