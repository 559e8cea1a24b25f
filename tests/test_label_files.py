"""Labels for other tools, checked by their own readers; and the files of boxes that we read."""

import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import supervision
from pycocotools.coco import COCO
from scenes import BLUE, RED, box_of, column, frame_with, ground, read_rows, rolling, write_video

import segtrack
from segtrack import Target, stages
from segtrack.io.boxes import read_boxes
from segtrack.io.datasets.ctc import CtcWriter
from segtrack.io.detections import DetectionsFile
from segtrack.shapes import Outline

BOX = ("x", "y", "width", "height")
ODD = '=é <b>&"x": #1'


@pytest.fixture
def exported(cli):
    """Two named balls, of which the second vanishes in frame 5. Returns the tracked rows."""
    frames = [
        frame_with((40 + 3 * n, 80, 12, RED), *[(180, 60, 15, BLUE)] * (n < 5)) for n in range(8)
    ]
    write_video("clip.mp4", frames)
    Path("b.csv").write_text(
        f"name\tx\ty\twidth\theight\nball\t28\t68\t24\t24\n{ODD}\t165\t45\t30\t30\n", "utf-8"
    )
    tracks = " ".join(
        f"--tracks t.{end}" for end in ("csv", "json", "txt", "coco.json", "cvat.xml")
    )
    cli(f"track clip.mp4 --boxes b.csv {tracks} --yolo yolo --frames frames --masks masks")
    return [row for row in read_rows("t.csv") if row["state"] == "tracked"]


def boxes_of(rows):
    return np.column_stack([column(rows, name) for name in BOX])


@pytest.mark.filterwarnings("ignore:__array__ implementation")
def test_coco(exported):
    coco = COCO("t.coco.json")
    labels = coco.loadAnns(coco.getAnnIds())
    assert len(labels) == len(exported) == 13
    assert [one["name"] for one in coco.loadCats(coco.getCatIds())] == ["ball", ODD]
    assert [one["bbox"] for one in labels] == boxes_of(exported).tolist()
    for label in labels:
        name = coco.imgs[label["image_id"]]["file_name"]
        mask = cv2.imread(f"masks/{name}", cv2.IMREAD_UNCHANGED) == label["track_id"]
        assert np.array_equal(coco.annToMask(label), mask)
        assert label["area"] == mask.sum()
        assert cv2.imread(f"frames/{name}").shape[:2] == mask.shape


def test_yolo(exported, cli):
    data = supervision.DetectionDataset.from_yolo("yolo/images", "yolo/labels", "yolo/data.yaml")
    assert data.classes == ["ball", ODD]
    _, images, found = zip(*sorted(data, key=lambda one: one[0]), strict=True)
    together = supervision.Detections.merge(list(found))
    assert supervision.xyxy_to_xywh(together.xyxy) == pytest.approx(boxes_of(exported), abs=0.01)
    assert together.class_id.tolist() == (column(exported, "id") - 1).tolist()
    assert images[0][80, 35].tolist() == pytest.approx(RED[::-1], abs=12)

    for theirs in ("labels/frame_000099.txt", "images/frame_000099.jpg"):
        Path("yolo", theirs).write_text("kept")
    assert "already exists" in cli("track clip.mp4 --boxes b.csv --yolo yolo", status=1).err
    cli("track clip.mp4 --boxes b.csv --yolo yolo --end 2 -f")
    left = sorted(int(file.stem[6:]) for file in Path("yolo").glob("*/*"))
    assert left == [0, 0, 1, 1, 99, 99]


def test_yolo_boxes_are_in_the_image_that_is_written():
    steps = (
        stages.Track(box=(28, 68, 24, 24)),
        stages.Crop(box=(40, 60, 100, 50)),
        stages.WriteYolo("y"),
    )
    list(segtrack.run(rolling(1), *steps))
    assert np.loadtxt("y/labels/frame_000000.txt").tolist() == [0, 0.06, 0.4, 0.12, 0.48]


def test_cvat_tracks_end_with_a_box_that_is_outside():
    def stage(frames):
        for frame in frames:
            state = ["tracked", "occluded", "lost", "tracked"][frame.index]
            box = None if state == "lost" else (-5, 10, 20, 20)
            yield frame.replace(targets=[Target(box, 0.5, state, 7, "a\x01", category="<cat>")])

    list(segtrack.run([ground()] * 4, stage, stages.WriteTracks("t.cvat.xml")))
    (track,) = ElementTree.parse("t.cvat.xml").findall("track")
    assert (track.get("id"), track.get("label")) == ("7", "<cat>")
    flags = ["".join(box.get(key) for key in ("frame", "outside", "occluded")) for box in track]
    assert flags == ["000", "101", "211", "300"]
    assert (track[0].get("xtl"), track[0].get("xbr")) == ("0.00", "15.00")


READ_WITH_DATUMARO = """import datumaro, json
data = datumaro.Dataset.import_from("t.cvat.xml", "cvat")
names = data.categories()[datumaro.AnnotationType.label]
print(json.dumps([
    [item.attributes["frame"], one.attributes["track_id"], names[one.label].name, *one.get_bbox()]
    for item in data for one in item.annotations
    if not (one.attributes["outside"] or one.attributes["occluded"])
]))"""


@pytest.mark.skipif(
    "SEGTRACK_DATUMARO" not in os.environ, reason="Datumaro needs its own environment"
)
def test_cvat_in_its_own_reader(exported):
    read = subprocess.check_output([os.environ["SEGTRACK_DATUMARO"], "-c", READ_WITH_DATUMARO])
    names = {"1": "ball", "2": ODD}
    expected = [
        [int(row["frame"]), int(row["id"]), names[row["id"]], *box]
        for row, box in zip(exported, boxes_of(exported).tolist(), strict=True)
    ]
    assert sorted(json.loads(read)) == expected


def test_a_cell_that_comes_back_goes_on_under_a_new_label():
    writer, dot = CtcWriter(Path(), (2, 4)), np.ones((1, 1), bool)
    cells = {5: None, 6: None, 8: 6, 9: 6}
    for ids in [[5, 6], [6], [5, 8, 9], *[[]] * 998]:
        outlines = {id: Outline(id % 4, id // 8, dot, (2, 4)) for id in ids}
        writer.write(
            0,
            [
                Target(o.box, 1, "tracked", id, "", o, parent=cells[id])
                for id, o in outlines.items()
            ],
        )
    writer.close()
    expected = [[1, 0, 0, 0], [2, 0, 1, 0], [3, 2, 2, 1], [4, 2, 2, 2], [5, 2, 2, 2]]
    assert np.loadtxt("res_track.txt").tolist() == expected
    assert cv2.imread("mask0002.tif", cv2.IMREAD_UNCHANGED).tolist() == [[0, 3, 0, 0], [4, 5, 0, 0]]


def test_every_export_is_read_back_and_tracking_goes_on_from_it(exported, cli):
    write_video("longer.mp4", [frame_with((40 + 3 * n, 80, 12, RED)) for n in range(12)])
    for name in ("t.csv", "t.json", "t.coco.json", "t.cvat.xml", "t.txt"):
        prompts = [one for one in read_boxes(Path(name)) if one.place and one.frame < 5]
        prompts.sort(key=lambda prompt: (prompt.frame, prompt.id))
        assert np.array([one.place for one in prompts]) == pytest.approx(boxes_of(exported[:10]))
        assert [one.name for one in prompts[:2]] == (["", ""] if name == "t.txt" else ["ball", ODD])
    cli("track longer.mp4 --boxes t.cvat.xml --start 1 --step 2 --tracks again.csv")
    rows = read_rows("again.csv")
    assert [row["frame"] for row in rows if row["id"] == "2"] == ["1", "3"]
    assert (rows[-1]["frame"], rows[-1]["class"]) == ("11", "ball")
    assert float(rows[-1]["center_x"]) == pytest.approx(73, abs=1.5)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("groundtruth_rect.txt", "29,69,24,24\n1,1,9,9\n"),
        ("groundtruth_rect.2.txt", "29\t69\t24\t24\r\n0\t0\t0\t0\r\n1\t1\t9\t9\r\n"),
        ("a.otb.txt", "29 69  24 24\nNaN NaN NaN NaN\n"),
        ("groundtruth.txt", "28.0,68.0,24,24\n1,1,9,9\n"),
        ("groundtruth.txt", "40,68,52,80,40,92,28,80\n1,1,9,1,9,9,1,9\n0\n"),
        ("groundtruth.txt", "m28,68,24,24,3,10,5,10,4,4\nm1,1,9,9,2,3\n"),
    ],
)
def test_a_benchmarks_truth_only_starts_its_target(name, text):
    Path(name).write_text(text)
    frames = list(segtrack.run(rolling(4), stages.Track(boxes=name)))
    assert frames[0].targets[0].box == (28, 68, 24, 24)
    assert [len(frame.targets) for frame in frames] == [1] * 4
    assert frames[-1].targets[0].center == pytest.approx((46, 80), abs=1)


def test_detections_from_a_file_that_has_every_third_frame(cli):
    write_video("clip.mp4", rolling(20))
    rows = [
        (n + 1, -1, *np.add(box_of(40 + 2 * n, 80, 12), (1, 1, 0, 0)), 0.9, -1, -1, -1)
        for n in (0, 3, 6, 12)
    ]
    np.savetxt("det.txt", rows, "%g", ",")
    runs = [DetectionsFile(Path("det.txt")).in_frame(index) for index in range(6, 13)]
    assert [found and len(found) for found in runs] == [1, None, None, [], None, None, 1]
    cli("track clip.mp4 --detections det.txt --tracks t.csv")
    tracks = read_rows("t.csv")
    assert [row["id"] for row in tracks] == ["1"] * 20
    assert column(tracks, "center_x") == pytest.approx(40 + 2 * np.arange(20), abs=1)


@pytest.mark.parametrize(
    ("name", "text", "scores", "category"),
    [
        ("d.txt", "1 -1 5 7 9 9 0.5\n1 -1 50 7 9 9 1", [0.5, 1], None),
        ("d.txt", "1;-1;5;7;9;9;0,5;-1;-1;-1\n1;-1;50;7;9;9;1;-1;-1;-1", [0.5, 1], None),
        ("d.txt", "1,-1,5,7,9,9,-1,-1,-1,-1\n1,-1,50,7,9,9,-1,-1,-1,-1", [None, None], None),
        ("d.txt", "1,-1,5,7,9,9,-0.3\n1,-1,50,7,9,9,41.5", [0.65, 1], None),
        ("d.txt", "1,1,5,7,9,9,1,3,0.8\n1,2,50,7,9,9,1,3,1", [1, 1], "3"),
        (
            "d.csv",
            "frame,x,y,width,height,Confidence,label\n0,4,6,9,9,0.5,car\n0,9,9,0,0,1,car",
            [0.5, 1],
            "car",
        ),
    ],
)
def test_forms_of_a_detections_file(name, text, scores, category):
    Path(name).write_text(text)
    found = DetectionsFile(Path(name)).in_frame(0)
    assert (found[0].box, found[0].category) == ((4, 6, 9, 9), category)
    assert [one.score for one in found] == scores


@pytest.mark.parametrize(
    ("flag", "name", "text", "words"),
    [
        ("detections", "d.txt", "0,-1,5,7,9,9,1", "row 1, column 1: 0 is not a frame number"),
        ("detections", "d.txt", "1,-1,5,7,9,9,1\n2,-1,5,x,9,9,1", "row 2, column 4: 'x'"),
        (
            "detections",
            "d.txt",
            "1,-1,5,7,9,9,1\n90,-1,5,7,9,9,1",
            "for 90 frames, but the clip has 3",
        ),
        ("detections", "d.txt", "5,7,9,9", "each detection needs its frame"),
        ("boxes", "d.txt", "1,-1,5,7,9,9,1", "use --detections"),
        ("boxes", "d.txt", "1,2,3", "a row needs the numbers"),
        ("boxes", "d.txt", "NaN,NaN,NaN,NaN", "there is no box"),
        ("boxes", "d.json", '{"a": 1}', "cannot be read as a tracks file or COCO"),
        ("boxes", "d.xml", "<annotations><track", "cannot be read as CVAT"),
    ],
)
def test_bad_files_are_named(cli, flag, name, text, words):
    write_video("clip.mp4", rolling(3))
    Path(name).write_text(text)
    assert words in cli(f"track clip.mp4 --{flag} {name} --tracks t.csv", status=1).err


def test_coco_fits_the_pictures_after_a_crop():
    steps = stages.Track(box=(28, 68, 24, 24), outline=True), stages.Crop(box=(20, 60, 100, 50))
    list(segtrack.run(rolling(1), *steps, stages.WriteTracks("t.coco.json")))
    labels = json.loads(Path("t.coco.json").read_text())
    assert labels["annotations"][0]["segmentation"]["size"] == [50, 100]
    assert labels["annotations"][0]["bbox"] == pytest.approx([8, 8, 24, 24], abs=2)


@pytest.mark.parametrize(
    ("names", "frames"),
    [
        (["f0.jpg", "f10.jpg", "f2.jpg"], [0, 10, 2]),
        (["000001.jpg", "000006.jpg"], [0, 5]),
        (["cam2_0_left1.png", "cam2_5_left1.png"], [0, 5]),
    ],
)
def test_other_peoples_coco_goes_by_the_numbers_in_its_names(names, frames):
    images = [{"id": at, "file_name": name} for at, name in enumerate(names)]
    boxes = [{"image_id": at, "category_id": 1, "bbox": [at, 0, 9, 9]} for at in range(len(names))]
    classes = [{"id": 1, "name": "a"}]
    Path("d.json").write_text(
        json.dumps({"images": images, "annotations": boxes, "categories": classes})
    )
    file = DetectionsFile(Path("d.json"))
    assert [file.in_frame(frame)[0].box[0] for frame in frames] == list(range(len(names)))


def test_a_track_from_cvat_is_gone_while_it_is_outside():
    boxes = "".join(
        f'<box frame="{frame}" outside="{outside}" occluded="1" xtl="{28 + 2 * frame}" ytl="68" '
        f'xbr="{52 + 2 * frame}" ybr="92"/>'
        for frame, outside in [(0, 0), (2, 1), (4, 0), (6, 1)]
    )
    Path("a.xml").write_text(
        f'<annotations><track id="0" label="ball">{boxes}</track></annotations>'
    )
    frames = segtrack.run(rolling(8), stages.Track(boxes="a.xml"))
    assert [[one.id for one in frame.targets] for frame in frames] == [[1], [1], [], []] * 2


def test_a_lineage_is_read_back():
    rows = ["0,7,28,68,24,24,tracked,", "1,8,28,68,12,24,tracked,7", "1,9,42,68,12,24,,7.0"]
    Path("t.csv").write_text("\n".join(["frame,id,x,y,width,height,state,parent", *rows]))
    *_, last = segtrack.run(rolling(2), stages.Track(boxes="t.csv"))
    assert [(one.id, one.parent) for one in last.targets] == [(2, 1), (3, 1)]
    with pytest.raises(segtrack.DataError, match="from frame 0 to 1, but none in a frame"):
        list(segtrack.run(rolling(4), stages.Track(boxes="t.csv"), start=2))
