"""`MultiTracker` with a detector: what it takes, and how tracks start, last and end."""

import gc
import sys
import tracemalloc

import numpy as np
import pytest
import supervision
from scenes import BLUE, GREEN, RED, box_of, disc, frame_with, ground, iou

import segtrack
from segtrack import DataError, Detection, MultiTracker, UsageError, stages
from segtrack.tracking import measurements

WIDE = (120, 640)


def follow(scene, detect=lambda number, boxes: boxes, shape=(160, 240), **options):
    """A scene is a list of balls for each frame. Returns each frame's targets."""
    tracker = MultiTracker(**options)
    return [
        tracker.update(frame_with(*balls, shape=shape), detect(n, [box_of(*b[:3]) for b in balls]))
        for n, balls in enumerate(scene)
    ]


def ids(frames):
    return [[target.id for target in targets] for targets in frames]


def id_at(targets, x, y):
    (target,) = (one for one in targets if np.hypot(*np.subtract(one.center, (x, y))) < 4)
    return target.id


MASK = disc(40, 80, 12)
CORNERS = np.float32([[28, 68, 52, 92]])


@pytest.mark.parametrize(
    ("given", "score", "category"),
    [
        ([(28, 68, 24, 24)], 1, None),
        (np.float32([[28, 68, 24, 24, 0.75]]), 0.75, None),
        (np.array([[28, 68, 24, 24, 0.75, 0]]), 0.75, 0),
        ([(28, 68, 24, 24, None, "ball")], 1, "ball"),
        ([Detection((28, 68, 24, 24), score=0.75, category="ball")], 0.75, "ball"),
        (Detection.from_corners(np.array([[28, 68, 52, 92, 0.75, 32]])), 0.75, 32),
        (supervision.Detections(CORNERS), 1, None),
        (supervision.Detections(CORNERS, MASK[None], np.float32([0.75]), np.array([32])), 0.75, 32),
        (supervision.Detections(CORNERS, data={"class_name": np.array(["ball"])}), 1, "ball"),
        (MASK * 70_000, 1, None),
        (MASK, 1, None),
        (MASK[None], 1, None),
        # A second box for one thing starts nothing.
        ([(29, 68, 24, 25, 0.6, "truck"), (28, 68, 24, 24, 0.75, "car")], 0.75, "car"),
        # Empty boxes, and those outside the picture, are left out.
        ([(5, 5, 0, 9), (np.nan,) * 4, (900, 9, 5, 5), (0, 0, 0, 0), (28, 68, 24, 24)], 1, None),
    ],
)
def test_every_form_of_detections(given, score, category):
    (target,) = MultiTracker().update(frame_with((40, 80, 12, RED)), given)
    assert (target.box, target.score, target.category) == ((28, 68, 24, 24), score, category)
    assert type(target.category) is type(category)


@pytest.mark.parametrize(
    "nothing", [[], np.zeros((0, 6)), np.array([]), supervision.Detections.empty(), None]
)
def test_nothing_found(nothing):
    assert MultiTracker().update(ground(), nothing) == []


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ([(180, 60, 220, 100, 0.9)], DataError, "seems to give two corners"),
        ([(0.2, 0.3, 0.1, 0.1)], DataError, "in shares of the picture"),
        ([(28, 68, 24, 24, 32, 1)], DataError, "score is from 0 to 1, not 32"),
        ([(28, 68, 24, 24, 1, 0.9)], DataError, "a class is a name or a whole number"),
        ((28, 68, 24, 24), UsageError, "each detection is a row"),
        ([(1, 28, 68, 24, 24, 0.9, 0)], UsageError, "each detection is a row"),
        (7, UsageError, "detections are rows"),
        (supervision.Detections(CORNERS, MASK[None, ::2]), DataError, "a mask has shape"),
        ([(9, 9, 9, 9)] * 2001, DataError, "past the limit"),
    ],
)
def test_bad_detections_are_named_and_change_nothing(given, error, words):
    tracker, frame = MultiTracker(), frame_with((40, 80, 12, RED))
    tracker.update(frame, [(20, 20, 40, 80)])
    with pytest.raises(error, match=words):
        tracker.update(frame, given)
    with pytest.raises(DataError, match="all must be alike"):
        tracker.update(frame[1:], [])
    assert ids([tracker.update(frame, [(20, 20, 40, 80)])]) == [[1]]


def test_a_detector_that_has_given_sizes_is_not_suspected_again():
    tracker = MultiTracker()
    tracker.update(ground(), [box_of(40, 80, 12)])
    for _ in range(3):
        targets = tracker.update(ground(), [(180, 60, 220, 100)])
    assert targets[-1].box == pytest.approx((180, 60, 220, 100))


@pytest.mark.parametrize("widths", [1.2, 3, 4])
@pytest.mark.parametrize("start", [0, 12])
def test_fast_things_keep_one_id_even_after_slow_ones(widths, start):
    scene = [[(600, 100, 6, BLUE)] for _ in range(start + 12)]
    for number, balls in enumerate(scene[start:]):
        balls.append((10 + 12 * widths * number, 20 + 0.3 * number**2, 6, RED))
    frames = follow(scene, shape=WIDE)
    assert ids(frames[start + 2 :]) == [[1, 2]] * 10
    assert frames[-1][1].center == pytest.approx(scene[-1][1][:2], abs=0.3)


def test_exact_boxes_stay_exact_through_a_bounce_and_rough_ones_are_smoothed():
    scene = [[(20 + 4 * n, 130 - 5 * abs(n - 22), 10, RED)] for n in range(44)]
    rng, errors = np.random.default_rng(0), {}
    for jitter in (0, 1.5):
        frames = follow(scene, lambda _, boxes: boxes + rng.normal(0, jitter, (1, 4)))  # noqa: B023
        errors[jitter] = np.array([targets[0].box for targets in frames]) - [
            box_of(*b[0][:3]) for b in scene
        ]
    assert abs(errors[0]).max() < 0.5
    assert errors[1.5][10:, 2:].std() < 0.85 * 1.5


@pytest.mark.parametrize("period", [2, 5, 25])
def test_a_seldom_detector_starts_tracks_and_the_kernel_carries_them(period):
    def balls(n):
        swerving = (60 + 2 * n, 50 + 25 * np.sin(n / 4), 12, RED)
        return [swerving, *[(200 - n, 130, 12, BLUE)] * (n > 20)]

    scene = list(map(balls, range(52)))
    frames = follow(scene, lambda n, boxes: None if n % period else boxes)
    assert ids(frames[25:]) == [[1, 2]] * 27
    for targets, balls in zip(frames, scene, strict=True):
        assert targets[0].state == "tracked"
        assert targets[0].center == pytest.approx(balls[0][:2], abs=2)


def test_unsure_detections_continue_a_track_but_start_none():
    scene = [[(40 + 3 * n, 40, 12, RED), (200, 120, 12, BLUE)] for n in range(30)]
    frames = follow(scene, lambda n, boxes: [(*boxes[0], 0.9 if n < 5 else 0.2), (*boxes[1], 0.2)])
    assert ids(frames) == [[1]] * 30
    assert (frames[-1][0].score, frames[-1][0].state) == (0.2, "tracked")


def test_a_lasting_double_gets_no_id():
    scene = [[(40 + 3 * n, 40, 12, RED)] for n in range(12)]
    assert ids(follow(scene, lambda _, boxes: boxes * 2)) == [[1]] * 12


def test_divisions_need_masks():
    with pytest.raises(UsageError, match="only boxes"):
        MultiTracker(divisions=True).update(ground(), [(9, 9, 9, 9)])


def test_a_flash_of_a_false_detection_gets_no_id():
    scene = [[(40 + 3 * n, 40, 12, RED)] for n in range(12)]
    frames = follow(scene, lambda n, boxes: boxes + [(150, 100, 30, 30, 0.9)] * (n % 4 == 3))
    assert ids(frames) == [[1]] * 12


@pytest.mark.parametrize(("max_gap", "later_id"), [(60, 1), (8, 2)])
def test_a_hidden_target_is_remembered_for_max_gap_runs(max_gap, later_id):
    scene = [[(20 + 4 * n, 80, 10, RED)] * (not 15 <= n < 35) for n in range(45)]
    frames = follow(scene, max_gap=max_gap)
    assert frames[16][0].state == "occluded"
    assert ids([frames[33], frames[-1]]) == [[], [later_id]]


def test_a_target_that_leaves_ends_and_the_next_one_is_new():
    scene = [[(200 + 5 * n, 80, 10, RED)] for n in range(9)] + [[]] * 5
    scene += [[(235 - 5 * n, 80, 10, RED)] for n in range(5)]
    frames = follow(scene)
    assert ids([frames[8], frames[13], frames[-1]]) == [[1], [], [2]]


def meeting(colours):
    """Two balls meet, are out of sight for a while, and go back the way they came."""
    places = [120 - 4 * max(abs(n - 25) - 3, 0) for n in range(51)]
    return [[(x, 80, 10, colours[0]), (240 - x, 80, 10, colours[1])] * (x < 110) for x in places]


def test_looks_overrule_motion_where_targets_meet():
    assert id_at(follow(meeting([RED, BLUE]))[-1], 32, 80) == 1
    assert id_at(follow(meeting([RED, RED]))[-1], 32, 80) == 2  # twins are taken to have crossed


def test_classes_overrule_motion_and_a_flicker_changes_none():
    def classed(number, boxes):
        names = ["cat" if number % 10 != 9 else "fox", "dog"]
        return [(*box, 0.9, name) for box, name in zip(boxes, names, strict=False)]

    last = follow(meeting([RED, RED]), classed)[-1]
    assert [(one.id, one.category, round(one.center[0])) for one in last] == [
        (1, "cat", 32),
        (2, "dog", 208),
    ]


def test_ids_that_were_mixed_up_are_given_back():
    """The detector's boxes cross over, as if each ball went on; but the colours turn back."""
    scene = [
        [
            (32 + 4 * n, 80, 10, RED if n < 22 else GREEN),
            (208 - 4 * n, 80, 10, GREEN if n < 22 else RED),
        ]
        for n in range(44)
    ]
    assert id_at(follow(scene)[-1], 36, 80) == 1


def test_a_jolt_of_the_camera_moves_no_id_to_a_twin():
    world = frame_with(*[(x, 120, 8, RED) for x in range(100, 300, 30)], shape=(240, 400))
    world = np.uint8(
        np.clip(
            world
            + np.kron(np.random.default_rng(0).normal(0, 30, (20, 25, 1)), np.ones((12, 16, 1))),
            0,
            255,
        )
    )
    tracker = MultiTracker()
    for left in [40] * 8 + [58] * 3:
        boxes = [box_of(x - left, 120, 8) for x in range(100, 300, 30)]
        targets = tracker.update(world[:, left : left + 320], boxes)
    assert [round(target.center[0]) + 58 for target in targets] == list(range(100, 300, 30))


def test_one_box_around_two_is_both_of_them():
    def merged(number, boxes):
        return [(boxes[0][0], 58, 24, 48)] if 8 <= number < 30 else boxes

    frames = follow(
        [[(30 + 3 * n, 70, 12, RED), (30 + 3 * n, 94, 12, BLUE)] for n in range(34)], merged
    )
    assert ids(frames) == [[1, 2]] * 34
    assert id_at(frames[29], 117, 94) == 2


def test_added_targets_take_detections_and_outlast_them():
    tracker, frames = (
        MultiTracker(max_gap=2),
        [frame_with((40 + 3 * n, 80, 12, RED)) for n in range(16)],
    )
    tracker.add(frames[0], box_of(40, 80, 10), name="ball")
    for n, frame in enumerate(frames[1:], 1):
        (target,) = tracker.update(frame, [(*box_of(40 + 3 * n, 80, 12), 0.8, "toy")] * (n < 8))
    assert (target.id, target.name, target.category, target.state) == (1, "ball", "toy", "tracked")
    assert target.box == pytest.approx(box_of(85, 80, 12), abs=1.5)
    tracker.remove(1)
    assert tracker.update(frames[-1], []) == []


def test_outlines_are_the_detectors_or_cut_from_its_boxes_and_never_shared():
    frame = frame_with((40, 80, 12, RED), (150, 80, 20, BLUE))
    masks = np.array([disc(150, 80, 20), disc(165, 80, 8)])
    given = supervision.Detections(supervision.mask_to_xyxy(masks), masks)
    large, small = MultiTracker(outline=True).update(frame, given)
    assert np.array_equal(small.mask, masks[1])
    assert np.array_equal(large.mask, masks[0] & ~masks[1])
    (cut,) = MultiTracker(outline=True).update(frame, [box_of(40, 80, 12)])
    assert iou(cut.mask, MASK) > 0.8


def test_the_stage_gives_what_the_loop_gives_even_after_a_resize():
    images = [frame_with((40 + 3 * n, 80, 12, RED)) for n in range(8)]
    rows = [None if n % 2 else [(*box_of(40 + 3 * n, 80, 12), 0.9, 3)] for n in range(8)]

    def detector(frames):
        return (frame.replace(detections=rows[frame.index]) for frame in frames)

    tracker = MultiTracker()
    looped = [tuple(tracker.update(*pair)) for pair in zip(images, rows, strict=True)]
    assert [frame.targets for frame in segtrack.run(images, detector, stages.Track())] == looped
    *_, last = segtrack.run(images, detector, stages.Resize(scale=2), stages.Track())
    assert last.targets[0].box == pytest.approx(looped[-1][0].box, abs=1)
    with pytest.raises(UsageError, match="no box, point or detections"):
        list(segtrack.run(images, lambda frames: frames, stages.Track()))


def test_memory_is_flat_while_targets_come_and_go(monkeypatch):
    monkeypatch.setattr(measurements, "_MOST_REMEMBERED", 8)
    lap = [frame_with((5 + 12 * n, 20, 6, RED), shape=(40, 80)) for n in range(10)]

    def detector(frames):
        for frame in frames:
            yield frame.replace(detections=[(*box_of(5 + 12 * (frame.index % 10), 20, 6), 0.95)])

    stream, held, last_id = (lap[n % 10] for n in range(601)), {}, 0
    for frame in segtrack.run(stream, detector, stages.Track(), stages.WriteTracks("t.csv")):
        if frame.index == 100:
            tracemalloc.start()
        if frame.index in (300, 600):
            gc.collect()
            sys._clear_type_cache()
            held[frame.index] = tracemalloc.get_traced_memory()[0]
        last_id = max([last_id, *(target.id for target in frame.targets)])
    tracemalloc.stop()
    assert last_id >= 60
    assert held[600] - held[300] < 12_000  # a track alone has more than 7 kB
