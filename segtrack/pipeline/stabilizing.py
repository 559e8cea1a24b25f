"""Measuring the camera's motion through a clip, for the stages that measure tracks."""

from segtrack.pipeline.channels import ThreeChannels
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.stage import Frames
from segtrack.tracking.camera import EXACT, Camera
from segtrack.tracking.measurements import Viewpoint
from segtrack.tracking.sampling import check_frame
from segtrack.tracking.similarity import STILL, Similarity


def with_viewpoints(frames: Frames) -> Frames:
    """Set each frame's `viewpoint`, unless an earlier stage has. At the end, note any gaps."""
    surveyor, frame, unheld = Surveyor(), None, 0
    for count, frame in enumerate(frames, 1):
        if frame.viewpoint is None:
            frame = frame.replace(viewpoint=(viewpoint := surveyor(frame)))
            unheld += not viewpoint.is_held
            share = "every frame" if unheld == count else f"{unheld:,} of {count:,} frames"
        yield frame
    if frame and unheld:
        cause = f"in {share} the background gives nothing to hold on to"
        note = f"{cause}, so the camera's motion is not known"
        frame.origin.notes = [*frame.origin.notes, note]


class Surveyor:
    """Gives the viewpoint of each frame of one clip, whose targets have been set."""

    def __init__(self) -> None:
        self._image_of, self._to_first = ThreeChannels(), STILL
        self._shape: tuple[int, ...] = ()

    def __call__(self, frame: Frame) -> Viewpoint:
        image, at = check_frame(self._image_of(frame)), frame.geometry
        targets = [at.to_image(target.box) for target in frame.targets if target.box]
        if image.shape != self._shape:
            self._camera, self._shape = Camera(image, EXACT, targets), image.shape
        elif (step := self._camera.update(image, targets)) != STILL:
            to_source = Similarity(2 / (at.scale_x + at.scale_y), complex(at.left, at.top))
            back = to_source.inverse.then(step.inverse).then(to_source)
            self._to_first = back.then(self._to_first)
        return Viewpoint(self._to_first, self._camera.is_held)
