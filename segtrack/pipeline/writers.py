"""What all writer stages share, and those that write an image for each frame."""

import contextlib
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from segtrack.errors import DataError, UsageError
from segtrack.io import image_writers as formats
from segtrack.io.clips import VIDEO_SUFFIXES
from segtrack.io.outputs import Output, expand, numbered, require_suffix, staged
from segtrack.io.picture import Tags
from segtrack.io.rasters import move_place
from segtrack.pipeline.drawing import Painter
from segtrack.pipeline.frame import Frame, Source
from segtrack.pipeline.geometry import image_tags
from segtrack.pipeline.regions import in_memory
from segtrack.pipeline.stage import BuiltIn, Frames

Sink = Callable[[Frame], object]

_WRITE_BEHIND = 4
_UNTIMED_RATE = 10  # for folders and time-lapse, whose own times are no use for playback


class Writer(BuiltIn, frozen=True):
    """Passes frames on unchanged. `path` may hold `{stem}`; its suffix picks the format."""

    path: str
    suffixes: ClassVar[tuple[str, ...]]  # "" allows a folder of frames

    def __post_init__(self) -> None:
        if any(character < " " for character in os.fspath(self.path)):
            raise UsageError(f"path {self.path!r} holds a control character: write / for \\")
        if self.suffix or "" not in self.suffixes:
            require_suffix(self.path, list(filter(None, self.suffixes)), "this output")

    @property
    def suffix(self) -> str:
        """Taken before `{stem}` is filled in, since a stem may hold a dot. A folder has none."""
        return Path(self.path).suffix.lower() if any(self.suffixes) else ""

    def outputs(self, stem: str) -> list[Output]:
        return [Output(expand(self.path, stem), is_folder=not self.suffix)]

    def open(self, path: Path, source: Source) -> contextlib.AbstractContextManager[Sink]:
        raise NotImplementedError

    def __call__(self, frames: Frames) -> Frames:
        first = next(frames, None)
        if first is None:
            return
        with self.open(expand(self.path, first.source.stem), first.source) as write:
            for frame in itertools.chain([first], frames):
                write(frame)
                yield frame


@contextlib.contextmanager
def behind(write: Callable[..., object]) -> Iterator[Callable[..., None]]:
    """Encode on another thread, a few frames behind whatever is computing."""
    pending: deque[Future[object]] = deque()

    def submit(*arguments: Any) -> None:
        pending.append(pool.submit(write, *arguments))
        if len(pending) > _WRITE_BEHIND:
            pending.popleft().result()

    with ThreadPoolExecutor(1) as pool:
        yield submit
        for future in pending:
            future.result()


@contextlib.contextmanager
def _per_frame(
    path: Path, source: Source, suffix: str | None, write: Callable[[Path, Frame], None]
) -> Iterator[Sink]:
    """One file for a still, or given a suffix for its files, a folder with one per frame."""
    is_folder = suffix is not None
    if not (is_folder or source.is_still):
        raise UsageError(f"{path}: a clip has many frames: name a folder, with no suffix")
    with staged(path, lambda: is_folder and any(draft.iterdir()), is_folder=is_folder) as draft:
        if suffix is not None:
            with behind(write) as submit:
                yield lambda frame: submit(numbered(draft, frame.index, suffix), frame)
        else:
            yield lambda frame: write(draft, frame)


def segmentation_of(frame: Frame) -> Any:
    if frame.segmentation is None:
        raise UsageError("there is no segmentation to write: put a segment stage first")
    return frame.segmentation


def source_labels(frame: Frame) -> Any:
    labels = segmentation_of(frame).labels
    return frame.placement.labels_to_source(np.asarray(labels)) if frame.placement else labels


class WriteLabels(Writer, frozen=True):
    """Write labels in the source's shape: .tif, .npy or .png; for a clip, a stack or a folder."""

    suffixes = (*formats.LABEL_SUFFIXES, "")

    @property
    def needs(self) -> tuple[str, ...]:
        return ("segmentation",)

    @contextlib.contextmanager
    def open(self, path: Path, source: Source) -> Iterator[Sink]:
        def write(draft: Path, frame: Frame) -> None:
            spacing = segmentation_of(frame).layout.spacing
            tags = replace(frame.tags, spacing=spacing if set(spacing) != {1} else None)
            formats.write_labels(draft, path, source_labels(frame), tags)

        if source.is_still or self.suffix not in formats.STACK_SUFFIXES:
            with _per_frame(path, source, None if self.suffix else ".tif", write) as sink:
                yield sink
            return
        with (
            staged(path, lambda: stack.count > 0) as draft,
            contextlib.closing(formats.StackWriter(draft, path)) as stack,
            behind(stack.write) as submit,
        ):
            yield lambda frame: submit(np.asarray(source_labels(frame)))


class WriteMasks(Writer, frozen=True):
    """Write a folder with a PNG for each frame, whose pixels hold their target's id, or 0."""

    suffixes = ("",)

    @property
    def needs(self) -> tuple[str, ...]:
        return ("targets", "outlines")

    @contextlib.contextmanager
    def open(self, path: Path, source: Source) -> Iterator[Sink]:
        def write(file: Path, frame: Frame) -> None:
            ids = np.zeros(frame.geometry.source_shape, np.int32)
            # Where two claim a pixel, the smaller is drawn last and so stays visible.
            for target in sorted(frame.targets, key=lambda target: -(target.area or 0)):
                if target.outline:
                    ids[target.outline.window][target.outline.pixels] = target.id
            formats.write_mask(file, path, ids)

        with _per_frame(path, source, ".png", write) as sink:
            yield sink


class _PictureWriter(Writer, frozen=True):
    suffixes = (*formats.PICTURE_SUFFIXES, *VIDEO_SUFFIXES, "")

    def hidden(self, frame: Frame) -> Any:
        """The pixels of the picture that hold no data, or None."""
        return None

    def picture(self, frame: Frame, painter: Painter) -> tuple[Any, Tags]:
        raise NotImplementedError

    @contextlib.contextmanager
    def open(self, path: Path, source: Source) -> Iterator[Sink]:
        painter = Painter()
        if self.suffix in VIDEO_SUFFIXES:
            with _video(path, source) as add:
                yield lambda frame: add(
                    frame, painter.plain(in_memory(self.picture(frame, painter)[0]))
                )
            return
        if self.suffix and not source.is_still:
            raise UsageError(f"{path}: a clip has many frames: use .mp4, or name a folder")

        def write(draft: Path, frame: Frame) -> None:
            formats.write_picture(draft, path, *self.picture(frame, painter), self.hidden(frame))

        with _per_frame(path, source, None if self.suffix else ".png", write) as sink:
            yield sink


@contextlib.contextmanager
def _video(path: Path, source: Source) -> Iterator[Callable[[Frame, np.ndarray], None]]:
    from segtrack.io.video import VideoWriter

    seen: list[Any] = []  # the first frame's time and shape
    count = 0

    def add(frame: Frame, picture: np.ndarray) -> None:
        nonlocal count
        seen[:] = seen or [frame.time, picture.shape]
        if picture.shape != seen[1]:
            raise DataError(f"{path}: frame {frame.index} has another size than the first")
        submit(picture, frame.time - seen[0] if source.rate else count / _UNTIMED_RATE)
        count += 1

    with (
        staged(path, lambda: count > 0) as draft,
        contextlib.closing(VideoWriter(draft, source.rate or _UNTIMED_RATE)) as video,
        behind(video.write) as submit,
    ):
        yield add


class WriteImage(_PictureWriter, frozen=True):
    """Write each image as it now is: as a picture, as a video, or into a folder."""

    def hidden(self, frame: Frame) -> Any:
        if not np.ma.is_masked(frame.image):
            return None
        mask = np.ma.getmaskarray(frame.image)
        has_bands = mask.ndim > 2 and frame.tags.channel_axis is not None
        return mask.any(-1) if has_bands else mask

    def picture(self, frame: Frame, painter: Painter) -> tuple[Any, Tags]:
        image, tags = in_memory(frame.image), image_tags(frame)
        if tags.channel_axis == "auto":
            has_bands = image.ndim > 2 and image.shape[-1] <= 4
            color = "rgb" if has_bands and image.shape[-1] == 3 else "bands"
            tags = replace(tags, color=color, channel_axis=-1 if has_bands else None)
        return np.asarray(image), tags


class WriteOverlay(_PictureWriter, frozen=True):
    """Write each image with its targets, or else its region boundaries, drawn on it."""

    def picture(self, frame: Frame, painter: Painter) -> tuple[Any, Tags]:
        picture, place = painter.overlay(frame), image_tags(frame).place
        if place:  # a preview has larger pixels
            stride = round(max(frame.image.shape[:2]) / max(picture.shape[:2]))
            place = move_place(place, 0, 0, 1 / stride, 1 / stride)
        return picture, Tags("rgb", -1, None, place)


class WriteRender(_PictureWriter, frozen=True):
    """Write each image with every region in its mean colour."""

    def hidden(self, frame: Frame) -> Any:
        hidden = segmentation_of(frame).labels == 0
        return None if isinstance(hidden, np.ndarray) and not hidden.any() else hidden

    @property
    def needs(self) -> tuple[str, ...]:
        return ("segmentation",)

    def picture(self, frame: Frame, painter: Painter) -> tuple[Any, Tags]:
        result = segmentation_of(frame)
        image, axis = result.render(), result.layout.channel_axis
        tags = replace(image_tags(frame), color=result.layout.color, channel_axis=axis and -1)
        if axis is None:
            return image, tags
        return np.moveaxis(image, axis, -1), replace(tags, channel_axis=-1)
