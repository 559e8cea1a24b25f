"""The stage that draws what has been found."""

import numpy as np

from segtrack import defaults
from segtrack.drawing.regions import display_range, to_rgb
from segtrack.drawing.targets import TargetPainter, colour_of, draw_box, draw_outline
from segtrack.io.description import Description
from segtrack.io.image_writers import flatten
from segtrack.options.declaration import Options
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.regions import in_memory
from segtrack.pipeline.stage import BuiltIn, Frames
from segtrack.tracking.detections import read_detections

_MOST_LABELLED = 8  # with more targets, only their ids are written


class Painter:
    """Turns a clip's frames into 8-bit RGB pictures, with black and white fixed by the first."""

    def __init__(self) -> None:
        self._targets = TargetPainter()
        self._limits: tuple[float, float] | None = None

    def plain(self, image: np.ndarray, description: Description) -> np.ndarray:
        image = flatten(image, description.with_bands_known())
        self._limits = self._limits or display_range(image)
        return to_rgb(np.asarray(image), self._limits)

    def overlay(self, frame: Frame) -> np.ndarray:
        """Draw the targets; or, where nothing is being tracked, whatever else was found."""
        shows_targets = bool(frame.targets) or frame.is_tracked
        if frame.cutout and not shows_targets:
            return frame.cutout.overlay()
        if (result := frame.labelled) and not shows_targets:
            is_photo = isinstance(frame.image, np.ndarray) and result.layout.bands <= 4
            return result.overlay(None if is_photo else defaults.PREVIEW_SIDE)
        picture, at = self.plain(in_memory(frame.image), frame.description), frame.geometry
        if frame.detections is not None and not shows_targets:
            for number, one in enumerate(read_detections(frame.detections, at.source_shape), 1):
                draw_box(picture, colour_of(number), str(number), at.to_image(one.box))
        self._targets.begin([target.id for target in frame.targets])
        for target in frame.targets:
            if outline := target.outline:
                outline = at.outline_to_image(outline, picture.shape)
                draw_outline(picture, target.id, outline.window, outline.pixels)
        for target in frame.targets:
            category = "" if target.category is None else target.category
            label = f"{target.id} {target.name or category}".strip()
            if len(frame.targets) <= _MOST_LABELLED or target.state == "lost":
                label += f" {target.state}"
            box = target.box and at.to_image(target.box)
            self._targets.draw(picture, target.id, label, target.state, box)
        return picture


class Draw(BuiltIn, Options, frozen=True):
    """Replace each image by an 8-bit RGB picture of it, with its targets, objects or regions.

    Example:
        >>> (frame,) = segtrack.run(np.zeros((40, 60)), stages.Segment(), stages.Draw())
        >>> frame.image.shape, frame.image.dtype.name
        ((40, 60, 3), 'uint8')
    """

    def __call__(self, frames: Frames) -> Frames:
        painter = Painter()
        for frame in frames:
            picture = painter.overlay(frame)
            yield frame.replace(image=picture, description=frame.description.drawn(picture.shape))
