"""Stages that write tracks as a folder for another tool."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from segtrack.io.datasets.ctc import CtcWriter, ctc_files, own_ctc_files
from segtrack.io.datasets.yolo import YoloWriter, image_file, own_yolo_files, yolo_files
from segtrack.io.drafts import draft_folder
from segtrack.io.image_writers import write_picture
from segtrack.io.outputs import Output, expand
from segtrack.options.declaration import documented
from segtrack.pipeline.drawing import Painter
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.regions import in_memory
from segtrack.pipeline.writers import Sink, Writer, behind


class _FolderWriter(Writer, frozen=True):
    suffixes = ("",)

    @property
    def suffix(self) -> str:
        """A folder's name may hold a dot."""
        return ""


@documented
class WriteYolo(_FolderWriter, frozen=True):
    """Write a folder that YOLO can train on: each image as it now is, and its targets' boxes.

    Example:
        >>> clip = np.zeros((3, 60, 80), np.uint8)
        >>> clip[:, 20:40, 10:30] = 255
        >>> write = stages.WriteYolo("yolo")
        >>> frames = list(segtrack.run(clip, stages.Track(box=(10, 20, 20, 20)), write))
        >>> Path("yolo/labels/frame_000000.txt").read_text().split()
        ['0', '0.250000', '0.500000', '0.250000', '0.333333']
    """

    @property
    def needs(self) -> tuple[str, ...]:
        return ("targets",)

    def outputs(self, stem: str) -> list[Output]:
        return [Output(expand(self.path, stem), yolo_files)]

    @contextlib.contextmanager
    def open(self, path: Path, first: Frame) -> Iterator[Sink]:
        def write(frame: Frame) -> None:
            picture = painter.plain(in_memory(frame.image), frame.description)
            submit(
                image_file(draft, frame.index),
                path,
                picture,
                frame.description.drawn(picture.shape),
            )
            labels.write(frame.index, frame.targets_in_image)

        painter, (height, width) = Painter(), np.shape(first.image)[:2]
        with (
            draft_folder(path, own_yolo_files) as draft,
            contextlib.closing(YoloWriter(draft, (height, width))) as labels,
            behind(write_picture) as submit,
        ):
            yield write


@documented
class WriteCtc(_FolderWriter, frozen=True):
    """Write masks and lineage as a folder in the Cell Tracking Challenge's format.

    Example:
        >>> clip = np.tile(200.0 * (np.hypot(*np.mgrid[-30:30, -40:40]) < 10), (5, 1, 1))
        >>> steps = stages.Detect(), stages.Track(outline=True), stages.WriteCtc("01_RES")
        >>> frames = list(segtrack.run(clip, *steps))
        >>> Path("01_RES/res_track.txt").read_text().split()
        ['1', '0', '4', '0']
    """

    @property
    def needs(self) -> tuple[str, ...]:
        return ("targets", "outlines")

    def outputs(self, stem: str) -> list[Output]:
        return [Output(expand(self.path, stem), ctc_files)]

    @contextlib.contextmanager
    def open(self, path: Path, first: Frame) -> Iterator[Sink]:
        with (
            draft_folder(path, own_ctc_files) as draft,
            contextlib.closing(CtcWriter(draft, first.geometry.source_shape)) as writer,
            behind(writer.write) as submit,
        ):
            yield lambda frame: submit(frame.index, frame.targets)
