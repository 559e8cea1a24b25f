"""What all writer stages share, and those that write an image for each frame."""

import contextlib
import contextvars
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from segtrack.axes import UNNAMED
from segtrack.errors import DataError, UsageError
from segtrack.io import image_writers as formats
from segtrack.io.arrays import whole
from segtrack.io.description import Description
from segtrack.io.drafts import draft_file, draft_folder
from segtrack.io.outputs import Output, expand, frame_file, frame_files, own_frames, require_suffix
from segtrack.objects.result import Objects
from segtrack.options.declaration import documented
from segtrack.options.outputs import OutputOptions
from segtrack.pipeline.drawing import Painter
from segtrack.pipeline.frame import Frame, Origin, in_source
from segtrack.pipeline.regions import in_memory
from segtrack.pipeline.stage import BuiltIn, Frames
from segtrack.segmentation.result import Segmentation

Sink = Callable[[Frame], object]

_WRITE_BEHIND = 4
_UNTIMED_RATE = 10  # for folders and time-lapse, whose own times are no use for playback


class Writer(BuiltIn, OutputOptions, frozen=True):
    """Passes frames on unchanged."""

    suffixes: ClassVar[tuple[str, ...]]  # "" allows a folder of frames
    frame_suffix: ClassVar[str] = ".png"  # of the files in such a folder

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.suffix or "" not in self.suffixes:
            require_suffix(self.path, list(filter(None, self.suffixes)), "this output")

    @property
    def suffix(self) -> str:
        """Taken before `{stem}` is filled in, since a stem may hold a dot. A folder has none."""
        return Path(self.path).suffix.lower()

    def outputs(self, stem: str) -> list[Output]:
        namesakes = None if self.suffix else partial(frame_files, suffix=self.frame_suffix)
        return [Output(expand(self.path, stem), namesakes)]

    def open(self, path: Path, first: Frame) -> contextlib.AbstractContextManager[Sink]:
        """Start writing. The sink is then given every frame, `first` included."""
        raise NotImplementedError

    @contextlib.contextmanager
    def per_frame(
        self, path: Path, origin: Origin, write: Callable[[Path, Frame], None]
    ) -> Iterator[Sink]:
        """One file for a still; or, for a path with no suffix, a folder with one for each frame."""
        if not self.suffix:
            stale = partial(own_frames, suffix=self.frame_suffix)
            with draft_folder(path, stale) as draft, behind(write) as submit:
                yield lambda frame: submit(frame_file(draft, frame.index, self.frame_suffix), frame)
        elif origin.is_still:
            with draft_file(path) as draft:
                yield partial(write, draft)
        else:
            raise UsageError(f"{path}: a clip has many frames: name a folder, with no suffix")

    def __call__(self, frames: Frames) -> Frames:
        first = next(frames, None)
        if first is None:
            return
        with self.open(expand(self.path, first.origin.stem), first) as write:
            for frame in itertools.chain([first], frames):
                write(frame)
                yield frame


@contextlib.contextmanager
def behind(write: Callable[..., object]) -> Iterator[Callable[..., None]]:
    """Encode on another thread, a few frames behind whatever is computing."""
    pending: deque[Future[object]] = deque()

    def submit(*arguments: Any) -> None:
        pending.append(pool.submit(contextvars.copy_context().run, write, *arguments))
        if len(pending) > _WRITE_BEHIND:
            pending.popleft().result()

    with ThreadPoolExecutor(1) as pool:
        yield submit
        for future in pending:
            future.result()


def result_of(frame: Frame) -> Objects | Segmentation:
    if frame.labelled is None:
        raise UsageError("there is no segmentation to write: put a segment or detect stage first")
    return frame.labelled


def segmented_description(frame: Frame) -> Description:
    """Of the image that the labels are of, even if a user's own stage made that."""
    layout = result_of(frame).layout
    shape = list(layout.shape)
    if layout.channel_axis is not None:
        shape.insert(layout.channel_axis, layout.bands)
    known = frame.segmented or frame.description
    return (known if known.shape == tuple(shape) else known.reshaped(shape)).named(
        layout.channel_axis
    )


def source_labels(frame: Frame) -> Any:
    labels = result_of(frame).labels
    return frame.placement.labels_to_source(whole(labels)) if frame.placement else labels


@documented
class WriteLabels(Writer, frozen=True):
    """Write labels in the source's shape: .tif, .npy or .png; for a clip, a stack or a folder.

    Example:
        >>> image = np.kron([[0, 200]], np.ones((20, 30))).astype(np.uint8)
        >>> write = stages.WriteLabels("labels.npy")
        >>> frames = list(segtrack.run(image, stages.Segment(), write))
        >>> np.unique(np.load("labels.npy")).tolist()
        [1, 2]
    """

    suffixes = (*formats.LABEL_SUFFIXES, "")
    frame_suffix = ".tif"

    @property
    def needs(self) -> tuple[str, ...]:
        return ("labels",)

    def open(self, path: Path, first: Frame) -> contextlib.AbstractContextManager[Sink]:
        def write(draft: Path, frame: Frame) -> None:
            labels = source_labels(frame)
            # In a clip, the labels go past the count.
            count = labels.max() if isinstance(labels, np.ndarray) else result_of(frame).count
            formats.write_labels(
                draft,
                path,
                labels,
                count,
                in_source(frame, segmented_description(frame)),
            )

        if first.origin.is_still or self.suffix not in formats.STACK_SUFFIXES:
            return self.per_frame(path, first.origin, write)
        return _label_stack(path, first)


@contextlib.contextmanager
def _label_stack(path: Path, first: Frame) -> Iterator[Sink]:
    origin, description = (
        first.origin,
        formats.describe_labels(in_source(first, segmented_description(first))),
    )

    def add(frame: Frame) -> None:
        labels = whole(source_labels(frame))
        if labels.shape != description.shape:
            raise DataError(f"{path}: frame {frame.index} has another size: name a folder instead")
        submit(labels, frame.time if origin.is_timed else None)

    with (
        draft_file(path, lambda: stack.written > 0) as draft,
        contextlib.closing(
            formats.open_stack(draft, description, origin.count or 0, are_labels=True)
        ) as stack,
        behind(stack.write) as submit,
    ):
        yield add


class _PictureWriter(Writer, frozen=True):
    suffixes = (*formats.PICTURE_SUFFIXES, *formats.VIDEO_SUFFIXES, "")

    def hidden(self, frame: Frame) -> Any:
        """The pixels of the picture that hold no data, or None."""
        return None

    def picture(self, frame: Frame, painter: Painter) -> tuple[Any, Description]:
        raise NotImplementedError

    @contextlib.contextmanager
    def open(self, path: Path, first: Frame) -> Iterator[Sink]:
        painter = Painter()
        if self.suffix in formats.VIDEO_SUFFIXES:
            screen = Painter()  # the other's black and white are the source's, not a drawing's
            with _video(path, first.origin) as add:
                yield lambda frame: add(frame, screen.plain(*self.picture(frame, painter)))
            return
        if self.suffix and not first.origin.is_still:
            raise UsageError(f"{path}: a clip has many frames: use .mp4, or name a folder")

        def write(draft: Path, frame: Frame) -> None:
            formats.write_picture(draft, path, *self.picture(frame, painter), self.hidden(frame))

        with self.per_frame(path, first.origin, write) as sink:
            yield sink


@contextlib.contextmanager
def _video(path: Path, origin: Origin) -> Iterator[Callable[[Frame, np.ndarray], None]]:
    from segtrack.io.video_writer import VideoWriter

    seen: list[Any] = []  # the first frame's time and shape
    count = 0

    def add(frame: Frame, picture: np.ndarray) -> None:
        nonlocal count
        seen[:] = seen or [frame.time, picture.shape]
        if picture.shape != seen[1]:
            raise DataError(f"{path}: frame {frame.index} has another size than the first")
        submit(picture, frame.time - seen[0] if origin.rate else count / _UNTIMED_RATE)
        count += 1

    with (
        draft_file(path, lambda: count > 0) as draft,
        contextlib.closing(VideoWriter(draft, origin.rate or _UNTIMED_RATE)) as video,
        behind(video.write) as submit,
    ):
        yield add


@documented
class WriteImage(_PictureWriter, frozen=True):
    """Write each image as it now is: as a picture, as a video, or into a folder.

    Example:
        >>> image = np.kron([[0, 200]], np.ones((20, 30))).astype(np.uint8)
        >>> write = stages.WriteImage("half.npy")
        >>> frames = list(segtrack.run(image, stages.Resize(scale=0.5), write))
        >>> np.load("half.npy").shape
        (10, 30)
    """

    def hidden(self, frame: Frame) -> Any:
        if not np.ma.is_masked(frame.image):
            return None
        mask, axis = np.ma.getmaskarray(frame.image), _written(frame).channel_axis
        return mask if axis is None else mask.any(axis)

    def picture(self, frame: Frame, painter: Painter) -> tuple[Any, Description]:
        return in_memory(frame.image), _written(frame)


def _written(frame: Frame) -> Description:
    """An array that no stage has had to interpret is written as it lies, as a volume."""
    description = frame.description
    return description.named(None) if UNNAMED in description.axes else description


@documented
class WriteOverlay(_PictureWriter, frozen=True):
    """Write each image with its targets, or else its cut-out, objects or regions, drawn on it.

    Example:
        >>> image = np.kron([[0, 200]], np.ones((20, 30))).astype(np.uint8)
        >>> write = stages.WriteOverlay("overlay.npy")
        >>> frames = list(segtrack.run(image, stages.Segment(), write))
        >>> np.load("overlay.npy").shape
        (20, 60, 3)
    """

    def picture(self, frame: Frame, painter: Painter) -> tuple[Any, Description]:
        picture = painter.overlay(frame)
        return picture, frame.description.drawn(picture.shape)


@documented
class WriteRender(_PictureWriter, frozen=True):
    """Write each image with every region or object in its mean colour.

    Example:
        >>> image = np.kron([[0, 200]], np.ones((20, 30))).astype(np.uint8)
        >>> write = stages.WriteRender("render.npy")
        >>> frames = list(segtrack.run(image, stages.Segment(), write))
        >>> np.unique(np.load("render.npy")).tolist()
        [0, 200]
    """

    def hidden(self, frame: Frame) -> Any:
        hidden = result_of(frame).labels == 0
        return None if isinstance(hidden, np.ndarray) and not hidden.any() else hidden

    @property
    def needs(self) -> tuple[str, ...]:
        return ("labels",)

    def picture(self, frame: Frame, painter: Painter) -> tuple[Any, Description]:
        return result_of(frame).render(), segmented_description(frame)
