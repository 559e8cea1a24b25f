"""Stages that write a cut-out's or the targets' pixels."""

import contextlib
from pathlib import Path

import numpy as np

from segtrack.drawing.regions import display_range, to_rgb
from segtrack.io import image_writers as formats
from segtrack.masks.matting import on_transparent
from segtrack.options.declaration import documented
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.regions import in_memory
from segtrack.pipeline.writers import Sink, Writer


class _MaskWriter(Writer, frozen=True):
    suffixes = (".png", "")

    @property
    def suffix(self) -> str:
        """A folder's name may hold a dot."""
        suffix = super().suffix
        return suffix if suffix in (*formats.PICTURE_SUFFIXES, *formats.VIDEO_SUFFIXES) else ""

    @property
    def needs(self) -> tuple[str, ...]:
        return ("outlines",)


@documented
class WriteMasks(_MaskWriter, frozen=True):
    """Write a folder with a PNG for each frame, whose pixels hold their target's id, or 0.

    For a cut-out it is one PNG, in which the object is white.

    Example:
        >>> clip = np.zeros((3, 60, 80), np.uint8)
        >>> clip[:, 20:40, 10:30] = 255
        >>> track = stages.Track(box=(10, 20, 20, 20), outline=True)
        >>> write = stages.WriteMasks("masks")
        >>> frames = list(segtrack.run(clip, track, write))
        >>> min(Path("masks").glob("*.png")).name
        'frame_000000.png'
    """

    def open(self, path: Path, first: Frame) -> contextlib.AbstractContextManager[Sink]:
        def write(file: Path, frame: Frame) -> None:
            ids = np.zeros(frame.geometry.source_shape, np.int32)
            if frame.cutout:
                ids = frame.geometry.labels_to_source(frame.cutout.mask * np.uint8(255))
            for target in frame.targets:
                if target.outline:
                    ids[target.outline.window][target.outline.pixels] = target.id
            formats.write_mask(file, path, ids)

        return self.per_frame(path, first.origin, write)


@documented
class WriteCutouts(_MaskWriter, frozen=True):
    """Write a cut-out, or the targets of each frame, alone on a transparent ground.

    A still gives one PNG, and a clip a folder of them.

    Example:
        >>> disc = np.hypot(*np.mgrid[-30:30, -40:40]) < 15
        >>> write = stages.WriteCutouts("disc.png")
        >>> frames = list(segtrack.run(disc, stages.Cutout(points=[(40, 30)]), write))
        >>> Path("disc.png").exists()
        True
    """

    def open(self, path: Path, first: Frame) -> contextlib.AbstractContextManager[Sink]:
        def bands_of(frame: Frame) -> np.ndarray:
            return formats.flatten(in_memory(frame.image), frame.description.with_bands_known())

        # A clip keeps its first frame's black and white.
        limits = None if first.cutout else display_range(bands_of(first))

        def write(file: Path, frame: Frame) -> None:
            if frame.cutout:
                return formats.write_transparent(file, path, frame.cutout.rgba())
            picture, at = to_rgb(np.asarray(bands_of(frame)), limits), frame.geometry
            outlines = [
                at.outline_to_image(outline, picture.shape)
                for target in frame.targets
                if (outline := target.outline)
            ]
            formats.write_transparent(file, path, on_transparent(picture, outlines))

        return self.per_frame(path, first.origin, write)
