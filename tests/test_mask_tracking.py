"""Masks through time: following them, losing them, sharing pixels, and their files."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from scenes import BLUE, RED, box_of, disc, frame_with, ground, iou, read_rows, rolling, write_video

import segtrack
from segtrack import stages
from segtrack.io.masks import read_outlines
from segtrack.shapes import Outline, overlap

START = box_of(40, 80, 12)


def test_outlines_start_from_a_box_or_a_mask():
    frames = rolling(10)
    for start in ({"box": START}, {"mask": disc(40, 80, 12)}):
        tracker = segtrack.Tracker(frames[0], **start, outline=True)
        for number, target in enumerate([tracker.target, *map(tracker.update, frames[1:])]):
            assert iou(target.mask, disc(40 + 2 * number, 80, 12)) > 0.8


def test_the_first_mask_is_the_cutout():
    frame = rolling(1)[0]
    first = segtrack.Tracker(frame, START, outline=True).target.mask
    assert np.array_equal(first, segtrack.cutout(frame, box=START).mask)


def test_the_mask_and_its_box_follow_a_change_of_shape():
    frames, truths = [], []
    for number in range(30):
        centre, axes = (80 + 2 * number, 80), (20 + number, 20 - number // 3)
        truth = cv2.ellipse(np.zeros((160, 240), np.uint8), centre, axes, 2 * number, 0, 360, 1, -1)
        frames.append(np.where(truth[..., None], np.uint8(RED), ground()))
        truths.append(truth)
    *_, last = segtrack.track(frames, box_of(80, 80, 20), outline=True)
    assert iou(last.mask, truths[-1] > 0) > 0.85
    assert overlap(last.box, cv2.boundingRect(truths[-1])) > 0.85


def test_a_hidden_mask_is_not_tracked_and_comes_back():
    frames = rolling(30, step=4)
    for frame in frames:
        frame[:, 80:125] = ground(seed=1)[:, 80:125] * (0.3, 0.5, 1.2)
    targets = list(segtrack.track(frames, START, outline=True))
    assert [(target.state, target.mask) for target in targets[14:18]] == [("occluded", None)] * 4
    assert not any(target.mask[:, 83:122].any() for target in targets if target.outline)
    assert iou(targets[-1].mask, disc(156, 80, 12)) > 0.8


def test_a_lost_mask_is_found_again_far_away():
    frames = [*rolling(5), *[ground()] * 6, *[frame_with((200, 40, 12, RED))] * 3]
    targets = list(segtrack.track(frames, START, outline=True, fps=5))
    assert [target.state for target in targets[5:11]] == ["occluded"] * 4 + ["lost"] * 2
    assert targets[10].box is None
    assert max(target.score for target in targets[5:11]) < 0.4
    assert iou(targets[-1].mask, disc(200, 40, 12)) > 0.8


@pytest.mark.parametrize("colour", [RED, BLUE])
def test_two_that_cross_never_share_a_pixel(colour):
    paths = [((70 + 4 * n, 74), (170 - 4 * n, 86)) for n in range(26)]
    frames = [frame_with((*one, 12, RED), (*other, 12, colour)) for one, other in paths]
    several = segtrack.MultiTracker(outline=True)
    for place in paths[0]:
        several.add(frames[0], box_of(*place, 12))
    for frame in frames[1:]:
        targets = several.update(frame)
        assert sum(target.mask.astype(int) for target in targets if target.outline).max() == 1
    for target, place in zip(targets, paths[-1], strict=True):
        assert iou(target.mask, disc(*place, 12)) > 0.7


def test_a_part_keeps_its_pixels_within_a_whole():
    frame, spot = frame_with((100, 80, 40, RED)), disc(112, 92, 12)
    several = segtrack.MultiTracker(outline=True)
    several.add(frame, mask=spot)
    several.add(frame, mask=disc(100, 80, 40))
    for part, whole in (several.targets, several.update(frame), several.update(frame)):
        assert iou(part.mask, spot) > 0.8
        assert not (part.mask & whole.mask).any()


def test_a_second_target_on_the_same_thing_gets_no_pixels():
    several, frame = segtrack.MultiTracker(outline=True), rolling(1)[0]
    for _ in range(2):
        several.add(frame, START)
    assert sorted(target.state for target in several.targets) == ["occluded", "tracked"]


def test_a_missed_detection_is_bridged_with_a_mask():
    def detector(frames):
        for frame in frames:
            yield frame.replace(
                detections=[box_of(40 + 2 * frame.index, 80, 12)][: frame.index < 3]
            )

    *_, last = segtrack.run(rolling(7), detector, stages.Track(outline=True))
    assert iou(last.targets[0].mask, disc(52, 80, 12)) > 0.8


def test_from_a_cutout_to_a_cutout_of_each_frame(cli):
    frames = rolling(6)
    write_video("clip.mp4", frames)
    cv2.imwrite("first.png", frames[0][..., ::-1])
    cli("cutout first.png --point 36,76")
    cli("track clip.mp4 --first-mask first_cutout.png --cutouts ball --masks m.v2 --tracks t.csv")
    last = cv2.imread("ball/frame_000005.png", cv2.IMREAD_UNCHANGED)
    assert iou(last[..., 3] > 127, disc(50, 80, 12)) > 0.8
    assert last[76, 46].tolist() == pytest.approx([*RED[::-1], 255], abs=12)
    assert not last[last[..., 3] == 0].any()
    mask = cv2.imread("m.v2/frame_000005.png", cv2.IMREAD_UNCHANGED)
    assert float(read_rows("t.csv")[-1]["area"]) == (mask == 1).sum() > 0


def save_mask(kind, one, other):
    both, path = one | other, Path("mask.png")
    if kind == "white":
        cv2.imwrite(path, np.uint8(255 * both))
    elif kind == "soft":
        cv2.imwrite(path, cv2.GaussianBlur(np.uint8(255 * both), (5, 5), 0))
    elif kind == "jpeg":
        cv2.imwrite(path := Path("mask.jpg"), np.uint8(255 * both), [cv2.IMWRITE_JPEG_QUALITY, 70])
    elif kind == "cut-out":
        cv2.imwrite(path, np.dstack([ground() * one[..., None], np.uint8(255 * both)]))
    elif kind == "colours":
        cv2.imwrite(path, np.uint8(128 * np.dstack([0 * one, other, one])))
    elif kind == "paint":
        cv2.imwrite(path, np.uint8(255 * np.dstack([0 * one, 0 * one, other, both])))
    elif kind == "labels":
        tifffile.imwrite(path := Path("mask.tif"), np.uint16(300 * one + 1000 * other))
    return path


@pytest.mark.parametrize("kind", ["white", "soft", "jpeg", "cut-out", "colours", "paint", "labels"])
def test_masks_as_people_save_them(kind):
    one, other = disc(40, 80, 20), disc(150, 60, 20)
    truths = [one, other] if kind in ("colours", "paint", "labels") else [one | other]
    outlines = read_outlines(save_mask(kind, one, other))
    assert len(outlines) == len(truths)
    assert all(
        iou(outline.mask, truth) > 0.97 for outline, truth in zip(outlines, truths, strict=True)
    )


def test_thin_labels_are_not_a_soft_edge():
    labels = np.uint8(disc(40, 80, 20))
    labels[5, 5:90], labels[9, 5:90], labels[150, 200] = 2, 3, 4
    cv2.imwrite("labels.png", labels)
    masks = [outline.mask for outline in read_outlines(Path("labels.png"))]
    assert np.array_equal(masks, [labels == label for label in range(1, 5)])


@pytest.mark.parametrize("scale", [0.37, 0.6, 1, 1.3, 3])
def test_outlines_that_are_resized_together_share_no_pixel(scale):
    labels = np.kron(np.random.default_rng(0).integers(1, 7, (9, 9)), np.ones((7, 5), int))
    labels = np.pad(labels, 4)
    shape = tuple(round(scale * side) for side in labels.shape)
    outlines = [Outline.from_mask(labels == label) for label in range(1, 7)]
    masks = [one.resampled(tuple(np.multiply(one.box, scale)), shape).mask for one in outlines]
    assert np.sum(masks, 0).max() == 1
    for label, mask in enumerate(masks, 1):
        whole = cv2.resize(np.float32(labels == label), None, None, scale, scale)
        assert iou(mask, whole > 0.501) > 0.98


def test_the_box_is_always_that_of_the_mask():
    frame = frame_with((230, 80, 25, RED), (60, 80, 20, RED), (100, 80, 20, BLUE))
    several = segtrack.MultiTracker(outline=True)
    several.add(frame, box_of(230, 80, 30))  # which runs past the frame
    several.add(frame, mask=disc(60, 80, 20) | disc(100, 80, 20))
    several.add(frame, mask=disc(100, 80, 20))
    assert several.targets[1].box == (40, 60, 40, 40)
    for target in (*several.targets, *several.update(frame)):
        assert target.box == cv2.boundingRect(np.uint8(target.mask))


def test_detected_labels_start_a_target_each(cli):
    frames = [frame_with((40 + n, 80, 14, RED), (150, 60 + n, 14, BLUE)) for n in range(3)]
    write_video("clip.mp4", frames)
    cv2.imwrite("first.png", frames[0])
    cli("detect first.png --labels labels.tif")
    cli("track clip.mp4 --first-mask labels.tif --tracks t.csv")
    places = [(float(row["center_x"]), float(row["center_y"])) for row in read_rows("t.csv")[-2:]]
    assert np.allclose(places, [(150, 62), (42, 80)], atol=1.5)


@pytest.mark.parametrize(
    ("mask", "words"),
    [
        (np.zeros((160, 240), np.uint8), "marks no pixel"),
        (np.full((160, 240), 255, np.uint8), "marks every pixel"),
        (frame_with((40, 80, 12, RED)), "not a mask"),
        (np.uint8(disc(20, 20, 9, (80, 120))), "is 120 x 80, but the frames are 240 x 160"),
    ],
)
def test_a_bad_mask_file_is_named(cli, mask, words):
    write_video("clip.mp4", rolling(2))
    cv2.imwrite("mask.png", mask)
    assert words in cli("track clip.mp4 --first-mask mask.png", status=1).err
