"""Correcting a target by clicks, in the library and from a boxes file; and copying a tracker."""

import copy
from pathlib import Path

import numpy as np
import pytest
from scenes import BLUE, RED, box_of, disc, frame_with, iou, rolling

import segtrack
from segtrack import stages
from segtrack.io.boxes import Prompt, read_boxes, write_boxes
from segtrack.shapes import Clicks

PAIR = frame_with((60, 80, 20, RED), (96, 80, 16, BLUE))
LEFT, RIGHT = disc(60, 80, 20), disc(96, 80, 16)


def corrected(mask, outline=True, **clicks):
    several = segtrack.MultiTracker(outline=outline)
    several.correct(several.add(PAIR, mask=mask), PAIR, **clicks)
    return several.targets[0]


def test_a_click_adds_a_part_or_takes_one_away():
    assert iou(corrected(LEFT | RIGHT, exclude=[(96, 80)]).mask, LEFT) > 0.9
    half = LEFT & (np.arange(240) < 66)
    assert iou(corrected(half, points=(74, 80)).mask, LEFT) > 0.9 > iou(half, LEFT)


def test_a_click_leaves_the_rest_of_the_mask_as_it_is():
    bitten = LEFT & ~disc(42, 80, 9)
    after = corrected(bitten | RIGHT, exclude=[(96, 80)]).mask
    assert np.array_equal(after[:, :60], bitten[:, :60])


def test_a_click_corrects_a_box_too():
    target = corrected(LEFT | RIGHT, outline=False, exclude=[(96, 80)])
    assert target.box == pytest.approx(box_of(60, 80, 20), abs=3)


def test_a_click_finds_a_lost_target_and_takes_nothing_from_it():
    several = segtrack.MultiTracker(outline=True)
    ball = several.add(PAIR, mask=LEFT)
    several.update(empty := frame_with())
    several.correct(ball, empty, exclude=[(60, 80)])
    assert several.targets[0].state != "tracked"
    several.correct(ball, frame_with((180, 40, 20, RED)), points=[(180, 40)])
    assert iou(several.targets[0].mask, disc(180, 40, 20)) > 0.85
    with pytest.raises(segtrack.UsageError, match="one kind"):
        several.correct(ball, PAIR, (1, 1, 9, 9), points=[(3, 3)])


def test_a_boxes_file_holds_clicks_and_ends():
    Path("marks.csv").write_text(
        "name,frame,x,y,width,height,mark\n"
        "red,0,96,80,,,Off\n"
        "red,0,38,58,76,44,\n"
        "blue,1,96,80,,,on\n"
        "red,2,,,,,end\n"
    )
    frames = list(segtrack.run([PAIR] * 3, stages.Track(boxes="marks.csv", outline=True)))
    assert [[one.name for one in frame.targets] for frame in frames] == [
        ["red"],
        ["red", "blue"],
        ["blue"],
    ]
    assert iou(frames[0].targets[0].mask, LEFT) > 0.85
    assert iou(frames[2].targets[0].mask, RIGHT) > 0.85


def test_prompts_are_read_as_they_were_written():
    prompts = [
        Prompt(0, "", (1.25, 2.0, 30.0, 1 / 3), id="#1", category="cell"),
        Prompt(4, "", Clicks(((5.0, 6.0), (7.0, 8.0)), ((9.0, 1.0),)), id="#1", category="cell"),
        Prompt(9, "", None, id="#1", category="cell"),
        Prompt(9, "=a, b", Clicks(((5.0, 6.0),)), id="=a, b", mother="#1"),
    ]
    write_boxes(Path("b.csv"), prompts)
    assert [one._replace(row=None) for one in read_boxes(Path("b.csv"))] == prompts


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,0,5,5,,,plus", "row 2, column mark: 'plus' needs a width"),
        (",0,5,5,,,off", "row 2: it needs the name"),
        ("a,0,5,5,9,9,\nA,4,,,,,end", "row 3: it needs the name"),
        ("a,0,,5,,,on", "row 2, column x: the cell is empty"),
    ],
)
def test_a_bad_mark_is_named(row, cause):
    Path("b.csv").write_text(f"name,frame,x,y,width,height,mark\n{row}\n")
    with pytest.raises(segtrack.DataError, match=cause):
        read_boxes(Path("b.csv"))


def test_rows_with_no_name_stay_apart_whatever_their_plain_ids():
    Path("b.csv").write_text("id,name,x,y,width,height\n7,,1,2,3,4\n7,,5,6,7,8\n")
    assert [one.key for one in read_boxes(Path("b.csv"))] == ["", ""]


def test_a_column_called_mark_means_nothing_beside_a_box():
    Path("b.csv").write_text("name,x,y,width,height,mark\na,1,2,3,4,end\nb,1,2,3,4,good\n")
    assert [one.place for one in read_boxes(Path("b.csv"))] == [(1, 2, 3, 4)] * 2


@pytest.mark.parametrize("outline", [False, True])
def test_a_copy_of_a_tracker_goes_on_as_the_original_does(outline):
    first, *frames = rolling(12)
    original = segtrack.MultiTracker(outline=outline)
    original.add(first, box_of(40, 80, 12))
    original.add(first, (150, 20, 30, 30))
    copied, clutter = copy.deepcopy(original), []
    for frame in frames:
        clutter.append(np.empty(1001 * len(clutter)))  # so that arrays lie elsewhere in memory
        copied = copy.deepcopy(copied)
        assert copied.update(frame) == original.update(frame)
