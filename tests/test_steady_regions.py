"""Regions in a clip keep their shapes and their labels."""

import itertools
from collections import Counter

import cv2
import numpy as np
import pytest
import tifffile
from scenes import BLUE, GREEN, RED, agreement, frame_with, read_rows, write_video
from skimage.measure import label

import segtrack
from segtrack import stages
from segtrack.core import climb, frame_pairs
from segtrack.core.frame_pairs import BLOCK
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.clips.modes import HeldPicture
from segtrack.segmentation.filtering import climb_features

WINDOW = climb.make_window(0, (1, 3, 3), (1, 45, 70), 0.1, 100)


def results_of(frames, **options):
    return [frame.segmentation for frame in segtrack.run(frames, stages.Segment(**options))]


def noisy(frames, deviation=4):
    rng = np.random.default_rng(0)
    return [np.uint8(rng.normal(frame, deviation).clip(0, 255)) for frame in frames]


def kept(labels):
    return np.mean([(one == other).mean() for one, other in itertools.pairwise(labels)])


def features_of(values):
    features = climb.allocate_features(len(values), values.shape[1:], WINDOW)
    features.values[:] = values
    return features


@pytest.mark.parametrize(
    ("options", "least"), [({}, 0.95), ({"regions": 12}, 0.95), ({"size": 300}, 0.85)]
)
def test_noise_does_not_move_the_labels(photo, options, least):
    frames = noisy([photo] * 8, deviation=7)
    results = results_of(frames, **options)
    stills = [segtrack.segment(frame, **options) for frame in frames]
    assert np.array_equal(results[0].labels, stills[0].labels)
    assert (
        kept([result.labels for result in results]) > least > kept([one.labels for one in stills])
    )
    assert not options or [result.count for result in results] == [one.count for one in stills]
    for result in results:
        assert label(result.labels, connectivity=1).max() == result.count, "a region is in pieces"


def test_regions_move_with_the_camera(photo):
    frames = noisy([photo[:, 6 * n : 6 * n + 240] for n in range(9)])
    labels = [result.labels for result in results_of(frames)]
    assert (labels[0][:, 48:] == labels[-1][:, :-48]).mean() > 0.85


def test_things_keep_their_labels_as_their_order_changes():
    places = [((40 + 5 * n, 30 + 7 * n), (200, 130 - 7 * n)) for n in range(14)]
    frames = [frame_with((*one, 14, RED), (*other, 14, BLUE)) for one, other in places]
    seen = {
        (*(result.labels[y - 4, x - 4] for x, y in both), result.labels[0, 0])
        for result, both in zip(results_of(frames), places, strict=True)
    }
    assert len(seen) == 1
    assert len(set(*seen)) == 3


def test_a_thing_that_jumps_or_returns_keeps_its_label_and_a_new_one_gets_its_own():
    balls = [
        [(40, 80, 12, RED)],
        [(80, 80, 12, RED)],
        [],
        [(80, 80, 12, GREEN)],
        [(85, 80, 12, RED)],
    ]
    results = results_of([frame_with(*some) for some in balls])
    first, jumped, _, new, back = (
        result.labels[76, some[0][0] - 4 if some else 0]
        for result, some in zip(results, balls, strict=True)
    )
    assert first == jumped == back
    assert new > max(result.labels.max() for result in results[:3])


def test_a_cut_starts_afresh(photo):
    other = cv2.resize(frame_with((60, 80, 30, BLUE), (170, 80, 30, GREEN)), photo.shape[1::-1])
    before, _, after = results_of([photo, photo, other])
    assert agreement(after.labels, segtrack.segment(other).labels) == 1
    assert after.labels.min() > before.labels.max()


def test_a_flash_or_a_blank_frame_does_not_end_the_regions(photo):
    first, *between, last = results_of([photo, photo // 4 + 190, 0 * photo + 128, photo])
    assert np.array_equal(first.labels, last.labels)
    assert all(result.labels.min() > first.count for result in between)


def test_pictures_of_other_sizes_are_not_frames(photo):
    _, second = results_of([photo, photo[:150]])
    assert np.array_equal(second.labels, segtrack.segment(photo[:150]).labels)


def test_a_clip_that_fades_in_ends_as_its_last_frame_would(photo):
    last = results_of([np.uint8(photo * (n / 24)) for n in range(25)])[-1]
    still = segtrack.segment(photo)
    assert last.range_bandwidth == pytest.approx(still.range_bandwidth, rel=0.25)
    assert agreement(last.labels, still.labels) > 0.6


def test_threads_change_nothing(photo):
    frames = noisy([photo[:, 3 * n : 3 * n + 240] for n in range(4)])
    one, many = (results_of(frames, threads=threads)[-1].labels for threads in (1, 3))
    assert np.array_equal(one, many)


def test_a_volume_with_hidden_voxels_is_carried_too():
    frames = np.random.default_rng(0).normal(0, 3, (4, 12, 40, 50))
    for number, frame in enumerate(frames):
        frame[3:9, 10:22, 8 + 2 * number : 20 + 2 * number] += 100
        frame[:, 30 + number :] = np.nan
    labels = [result.labels for result in results_of(list(frames), channel_axis=None)]
    assert len({(one[6, 15, 17], one[0, 0, 0], one[0, -1, 0]) for one in labels}) == 1
    assert all(
        np.array_equal(one == 0, np.isnan(frame)) for one, frame in zip(labels, frames, strict=True)
    )


def test_the_files_of_a_clip_share_its_labels(cli):
    balls = [[(40, 120, 12, RED)], [(42, 120, 12, RED), (150, 40, 12, BLUE)], [(152, 40, 12, BLUE)]]
    write_video("clip.mp4", [frame_with(*some) for some in balls])
    cli("segment clip.mp4 --labels labels.tif --table table.csv")
    stack, rows = tifffile.imread("labels.tif"), read_rows("table.csv")
    assert stack[0, 116, 36] == stack[1, 116, 38] != stack[1, 36, 146] == stack[2, 36, 148]
    for number, labels in enumerate(stack):
        listed = [
            (int(row["label"]), int(row["pixels"])) for row in rows if row["frame"] == str(number)
        ]
        assert listed == sorted(Counter(labels.ravel().tolist()).items())


def test_changes_match_the_oracle():
    rng = np.random.default_rng(0)
    old = np.float32(rng.normal(0, 5, (2, 2, 45, 70)))
    new = np.float32(old + rng.normal(0.12, 0.35, old.shape))
    held, changed = new.copy(), np.zeros((2, 6, 9), bool)
    for z, row, column in np.ndindex(changed.shape):
        block = np.s_[:, z, row * BLOCK : (row + 1) * BLOCK, column * BLOCK : (column + 1) * BLOCK]
        gaps = new[block] - old[block]
        changed[z, row, column] = np.abs(gaps.mean((1, 2))).max() > 0.2 or np.abs(gaps).max() > 1.2
        held[block] = (new if changed[z, row, column] else old)[block]
    old, new = features_of(old), features_of(new)
    assert 0.1 < changed.mean() < 0.9
    assert np.array_equal(frame_pairs.find_changes(old, new, 0.2, 1.2), changed)
    frame_pairs.hold_unchanged(old, new, changed)
    assert np.array_equal(new.values, held)


def test_kept_modes_are_those_of_a_fresh_climb():
    rng, options = np.random.default_rng(0), SegmentOptions()
    values = np.float32(rng.normal(0, 0.4, (2, 1, 45, 70)))
    picture = HeldPicture(features_of(values), WINDOW, options)
    for number in range(3):
        starts = np.uint32(rng.permutation(45 * 70)[:2500])
        ours, fresh = (
            picture.climb(starts),
            climb_features(picture.features, starts, WINDOW, options),
        )
        assert all(np.array_equal(one, other) for one, other in zip(ours, fresh, strict=True))
        values[:, :, 10:20, 12 * number : 12 * number + 9] += 2
        picture.advance(features_of(values))
        assert 0 < picture.changed.mean() < 0.2


def test_tracing_matches_the_oracle():
    rng = np.random.default_rng(0)
    old, new = np.float32(rng.normal(0, 1, (2, 2, 1, 45, 70)))
    labels = np.int32(label(np.kron(rng.integers(4, size=(9, 10)), np.ones((5, 7), int))))[None]
    old_labels = np.int32(np.kron(rng.integers(1, 4, (3, 2)), np.ones((15, 35), int)))[None]
    flow = rng.integers(-2, 3, (6, 9, 2), np.int32)
    votes = [Counter() for _ in range(labels.max() + 1)]
    firsts = np.unique(labels, return_index=True)[1]
    for y, x in np.argwhere(labels[0]):
        weight = 4 * (y % 2 == x % 2 == 0) + (70 * y + x in firsts)
        moved = np.clip((y, x) + flow[y // BLOCK, x // BLOCK, ::-1], 0, (44, 69))
        for source in (moved, (y, x)):
            if np.linalg.norm(old[:, 0, *source] - new[:, 0, y, x]) <= 2:
                votes[labels[0, y, x]][old_labels[0, *source]] += weight
                break
    leaders, sums = frame_pairs.trace_regions(
        features_of(old), old_labels, features_of(new), labels, labels.max(), flow, 2.0, 2
    )
    assert sums[:, frame_pairs.TRACED].tolist() == [counts.total() for counts in votes]
    for leader, lead, counts in zip(
        leaders[1:], sums[1:, frame_pairs.LEAD], votes[1:], strict=True
    ):
        winner, most = counts.most_common(1)[0]
        assert 2 * most <= counts.total() or (
            leader == winner and 2 * most - counts.total() <= lead <= most
        )
