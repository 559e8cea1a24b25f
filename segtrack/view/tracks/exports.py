"""The downloads of tracks, and the command's flags for the targets."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from segtrack import stages
from segtrack.view.commands import Flag, repeated
from segtrack.view.job import Export
from segtrack.view.tracks.work import TrackWork

SHOWING_FRAMES = ("--overlay", "--cutouts", "--frames", "--yolo")  # the others need no decoding


def exports_of(work: TrackWork) -> list[Export]:
    tracks, plot = (
        partial(stage, **work.measuring) for stage in (stages.WriteTracks, stages.WritePlot)
    )
    of_boxes = [
        Export("Tracks", "--tracks", "tracks.csv", tracks, "A row for each target and frame", True),
        Export(
            "Overlay",
            "--overlay",
            "overlay.mp4",
            stages.WriteOverlay,
            "The video with its targets drawn",
            True,
        ),
        Export("Plot", "--plot", "plot.png", plot, "Paths, positions and speeds"),
        Export("MOT", "--tracks", "mot.txt", tracks, "Boxes as MOTChallenge has them"),
        Export("CVAT", "--tracks", "tracks.cvat.xml", tracks, "Boxes for CVAT"),
        Export("YOLO", "--yolo", "yolo", stages.WriteYolo, "Frames and boxes to train on"),
    ]
    of_masks = [
        Export("Masks", "--masks", "masks", stages.WriteMasks, "A PNG of ids for each frame"),
        Export(
            "Cut-outs",
            "--cutouts",
            "cutouts",
            stages.WriteCutouts,
            "The targets on a transparent ground",
        ),
        Export(
            "COCO",
            "--tracks",
            "tracks.coco.json",
            tracks,
            "Boxes and masks for the Frames download",
        ),
        Export(
            "Frames",
            "--frames",
            "frames",
            stages.WriteImage,
            "The pictures that the COCO file names",
        ),
        Export(
            "CTC", "--ctc", "ctc", stages.WriteCtc, "Masks as the Cell Tracking Challenge has them"
        ),
    ]
    return of_boxes + of_masks * work.outline


def starting_flags(work: TrackWork) -> Iterator[Flag] | None:
    """None if the targets need a boxes file: for names, later starts or corrections."""
    boxes, points = list[Any](), list[Any]()
    for subject in work.subjects:
        mark, *more = subject.marks
        is_one_shape = bool(mark.box) + len(mark.points) == 1 and not mark.exclude
        if (
            more
            or mark.frame
            or subject.name
            or subject.category
            or subject.mother
            or not is_one_shape
        ):
            return None
        if mark.box and points:  # the command would number it before them
            return None
        boxes += [mark.box] * bool(mark.box)
        points += mark.points
    return iter([*repeated("box", boxes), *repeated("point", points)])
