"""Checking a pipeline and running it."""

import contextlib
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from segtrack.errors import UsageError
from segtrack.io.clips import list_images
from segtrack.io.outputs import Output, check_outputs
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.sources import Selection, read_frames, source_path, stem_of
from segtrack.pipeline.stage import Declared, Frames, Stage, check_order


def run(
    source: Any,
    *stages: Stage,
    start: int | str | None = None,
    end: int | str | None = None,
    fps: float | None = None,
    bands: Sequence[int] | None = None,
    overwrite: bool = False,
) -> Generator[Frame, None, None]:
    """Pass a source's frames through the stages, and yield them. Nothing runs until you iterate.

    The stages and their output paths are checked at once. Files appear under their names when
    the last frame has been taken; after an error or an early stop, tracks and video so far are
    kept under `.partial` names.

    Args:
        source: A video, an image, a folder of frames, an array, or an iterable of arrays.
        stages: Built-in stages from `segtrack.stages`, or any function from an iterator of frames
            to an iterator of frames.
        start: The first frame, or a time such as "4.5s" or "1:30".
        end: The frame or time at which to stop; it is left out.
        fps: The capture rate, which overrides the file's times. Where there are none, it is 1.
        bands: The bands of an image file to read, counted from 1.
        overwrite: Whether existing files may be replaced. An input never is.
    """
    selection = Selection(start=start, end=end, fps=fps, bands=bands)
    check_pipeline([(source_path(source), stages)], overwrite)
    return flow(source, stages, selection)


def is_tracking(stages: Iterable[Stage]) -> bool:
    return any("targets" in stage.provides() for stage in _declared(stages))


def _declared(stages: Iterable[object]) -> list[Declared]:
    return [stage for stage in stages if isinstance(stage, Declared)]


def planned_outputs(path: Path | None, stages: Iterable[Stage]) -> list[Output]:
    return [output for stage in _declared(stages) for output in stage.outputs(stem_of(path))]


def check_pipeline(
    jobs: Sequence[tuple[Path | None, Sequence[Stage]]],
    overwrite: bool,
    also_read: Iterable[Path] = (),
) -> None:
    """Check the stages' order, and all that they would write for all these inputs."""
    inputs, outputs = list(also_read), []
    for path, stages in jobs:
        check_order(stages)
        outputs += planned_outputs(path, stages)
        inputs += [file for stage in _declared(stages) for file in stage.inputs()]
        if path is not None:
            inputs += [path, *(list_images(path) if path.is_dir() else ())]
    check_outputs(inputs, outputs, overwrite)


def flow(
    source: Any, stages: Sequence[Stage], selection: Selection
) -> Generator[Frame, None, None]:
    """Run a pipeline that has been checked, and close every generator however it ends."""
    with contextlib.ExitStack() as stack:
        is_tiled = any(getattr(stage, "tile_size", None) for stage in _declared(stages))
        frames: Frames = read_frames(source, selection, is_tracking(stages), is_tiled)
        for number, stage in enumerate([*stages, None], 1):
            if isinstance(frames, Generator):
                stack.callback(frames.close)
            if stage is not None:
                result = stage(frames)
                if not isinstance(result, Iterable):
                    raise UsageError(f"stage {number} returned {result!r}: it must yield frames")
                frames = iter(result)
        yield from frames


def anchored(stages: Sequence[Stage]) -> list[Stage]:
    """Make the stages' paths absolute, for a process whose current folder is not ours."""

    def anchor(stage: Any) -> Stage:
        names = [
            name
            for name in ("path", "boxes")
            if isinstance(stage, Declared) and getattr(stage, name, None)
        ]
        paths = {name: str(Path(getattr(stage, name)).expanduser().absolute()) for name in names}
        return msgspec.structs.replace(stage, **paths) if paths else stage

    return [anchor(stage) for stage in stages]
