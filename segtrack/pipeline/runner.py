"""Checking a pipeline and running it."""

import contextlib
import os
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from segtrack import stopping
from segtrack.errors import UsageError, require_choice
from segtrack.io.outputs import STANDARD, Output, claimed, prepare_outputs
from segtrack.options.declaration import with_options
from segtrack.options.frames import Selection
from segtrack.pipeline.frame import Frame, Origin
from segtrack.pipeline.inputs import Input, open_inputs
from segtrack.pipeline.sources import array_frames, source_frames
from segtrack.pipeline.stage import BuiltIn, Frames, Stage, check_order


@with_options(Selection)
def run(
    source: Any, *stages: Stage, color: str = "rgb", overwrite: bool = False, options: Selection
) -> Generator[Frame, None, None]:
    """Pass a source's frames through the stages, and yield them. Nothing runs until you iterate.

    The stages and their output paths are checked at once. Files appear under their names when
    the last frame has been taken; after an error or an early stop, tracks and video so far are
    kept under `.partial` names. If a file has several series and none is chosen, each is run in
    turn, with its number after `{stem}`.

    Args:
        source: A video, an image, a folder of frames, an array, an open `cv2.VideoCapture`, or an
            iterable of arrays of shape (height, width[, channels]). Those may each come with their
            time in seconds, as (time, image). "-" is a video stream on standard input.
        stages: Built-in stages from `segtrack.stages`, or any function from an iterator of frames
            to an iterator of frames.
        color: "bgr" if your own arrays are in OpenCV's order. They stay so, and pictures and videos
            are written in their true colours.
        overwrite: Whether existing files may be replaced. An input never is.

    Returns:
        A generator of each `Frame`, as the last stage leaves it.

    Example:
        >>> clip = np.zeros((6, 40, 60), np.uint8)
        >>> frames = segtrack.run(clip, stages.Resize(scale=0.5), step=3, fps=10)
        >>> [(frame.index, frame.time, frame.image.shape) for frame in frames]
        [(0, 0.0, (20, 30)), (3, 0.3, (20, 30))]
    """
    is_path = isinstance(source, str | os.PathLike)
    require_choice("color", color, ("rgb", "bgr"))
    if is_path and color == "bgr":
        raise UsageError('color="bgr" is for your own arrays: a file says its own order')
    inputs = open_inputs(Path(source), options.series) if is_path else [source]
    check_pipeline([(one, stages) for one in inputs], overwrite)

    def in_turn() -> Generator[Frame, None, None]:
        for one in inputs:
            yield from flow(one, stages, options, overwrite, color)

    return in_turn()


def needs_a_clip(stages: Iterable[Stage]) -> bool:
    return any({"targets", "motion"} & set(stage.provides()) for stage in _built_in(stages))


def _built_in(stages: Iterable[object]) -> list[BuiltIn]:
    return [stage for stage in stages if isinstance(stage, BuiltIn)]


def planned_outputs(source: Any, stages: Iterable[Stage]) -> list[Output]:
    stem = source.stem if isinstance(source, Input) else Origin().stem
    return [output for stage in _built_in(stages) for output in stage.outputs(stem)]


def check_pipeline(
    jobs: Sequence[tuple[Any, Sequence[Stage]]],
    overwrite: bool,
    also_read: Iterable[Path] = (),
    shared: Sequence[Stage] = (),
) -> None:
    """Check the stages' order, and all that they would write, for each `Input` or array.

    `shared` are those of the stages that write one file for all the jobs.
    """
    inputs, outputs = list(also_read), planned_outputs(None, shared)
    for source, stages in jobs:
        check_order(stages)
        outputs += planned_outputs(source, [stage for stage in stages if stage not in shared])
        inputs += [file for stage in _built_in(stages) for file in stage.inputs()]
        inputs += source.files if isinstance(source, Input) else ()
    prepare_outputs(inputs, outputs, overwrite)


def flow(
    source: Any, stages: Sequence[Stage], selection: Selection, overwrite: bool, color: str = "rgb"
) -> Generator[Frame, None, None]:
    """Run a pipeline that has been checked, and close every generator however it ends."""
    frames: Frames = _until_stopped(_read(source, stages, selection, color))
    with claimed(planned_outputs(source, stages), overwrite), contextlib.ExitStack() as stack:
        for number, stage in enumerate([*stages, None], 1):
            if isinstance(frames, Generator):
                stack.callback(frames.close)
            if stage is not None:
                result = stage(frames)
                if not isinstance(result, Iterable):
                    raise UsageError(f"stage {number} returned {result!r}: it must yield frames")
                frames = iter(result)
        yield from frames


def _read(
    source: Any, stages: Sequence[Stage], selection: Selection, color: str
) -> Generator[Frame, None, None]:
    """The stages decide how a stack is read, and whether a still may stay in its file."""
    if not isinstance(source, Input):
        return array_frames(source, selection, color)
    built_in = _built_in(stages)
    if needs_a_clip(stages):
        opened = source.source.as_clip()
    else:
        axes = (stage.channel_axis for stage in built_in if hasattr(stage, "channel_axis"))
        opened = source.source.as_image(next(axes, "auto"))
    is_tiled = any(getattr(stage, "tile_size", None) for stage in built_in)
    return source_frames(opened, source.stem, selection, is_tiled)


def _until_stopped(frames: Generator[Frame, None, None]) -> Frames:
    """Stopping before a frame, and not within one, leaves all outputs with the same frames."""
    with contextlib.closing(frames):
        for frame in frames:
            stopping.check()
            yield frame


def anchored(stages: Sequence[Stage]) -> list[Stage]:
    """Make the stages' paths absolute, for a process whose current folder is not ours."""

    def anchor(stage: Any) -> Stage:
        names = [
            name
            for name in ("path", "boxes", "first_mask", "detections")
            if isinstance(stage, BuiltIn) and getattr(stage, name, None) not in (None, "", STANDARD)
        ]
        paths = {name: str(Path(getattr(stage, name)).expanduser().absolute()) for name in names}
        return msgspec.structs.replace(stage, **paths) if paths else stage

    return [anchor(stage) for stage in stages]
