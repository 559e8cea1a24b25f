"""Stages that write what is measured of tracks: their file, and their plot."""

import contextlib
import io
import math
import sys
from array import array
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from segtrack.drawing.regions import display_range, to_rgb
from segtrack.errors import DataError
from segtrack.io import units
from segtrack.io.drafts import draft_file
from segtrack.io.figures import PLOT_SUFFIXES, write_figure
from segtrack.io.image_writers import flatten
from segtrack.io.outputs import STANDARD, Output
from segtrack.io.tables import TABLE_SUFFIXES, open_text
from segtrack.io.tracks import ONE_TARGET_ONLY, TrackWriter, track_format
from segtrack.options.declaration import documented
from segtrack.options.outputs import MeasuringOptions
from segtrack.pipeline.frame import Frame, in_source
from segtrack.pipeline.regions import in_memory
from segtrack.pipeline.rulers import pixel_size, time_unit, unit_of
from segtrack.pipeline.stage import Frames
from segtrack.pipeline.writers import Sink, Writer
from segtrack.tracking.measurements import Axes, Odometer, Row, Viewpoint, columns_of, rounded

_LABELS = ("coco", "cvat")


class TrackReport(Writer, MeasuringOptions, frozen=True):
    """A writer of a row for each target and frame."""

    @property
    def needs(self) -> tuple[str, ...]:
        return ("targets",)

    @property
    def needs_camera(self) -> bool:
        return self.stabilize

    def __call__(self, frames: Frames) -> Frames:
        from segtrack.pipeline.stabilizing import with_viewpoints

        return super().__call__(with_viewpoints(frames) if self.needs_camera else frames)

    def axes(self, first: Frame) -> tuple[Axes, str]:
        """And the name of their unit."""
        origin = None if self.origin is None else (self.origin[0], self.origin[1])
        if self.ruler is not None:
            height, width = first.geometry.source_shape
            ends = np.reshape(self.ruler[:4], (2, 2))
            if ((ends < 0) | (ends > (width, height))).any():
                raise DataError(
                    f"the ruler's two points must lie in the {width} x {height} picture"
                )
        if (scale := self.pixels_per_unit) is None:
            description = in_source(first, first.description)
            return Axes(partial(pixel_size, description), origin), unit_of(description)
        unit = self.unit or (units.PIXELS if scale == 1 else units.CUSTOM)
        return Axes(lambda *_: (1 / scale, 1 / scale), origin), unit

    @contextlib.contextmanager
    def measuring(self, first: Frame, take: Callable[[Row], object]) -> Iterator[Sink]:
        """Hand on each row at once; or, to smooth them, all at the end."""
        axes, unit = self.axes(first)
        odometer, held = Odometer(axes), list[Row]()
        names = {"unit": unit, "time_unit": time_unit(first)}

        def measure(frame: Frame) -> None:
            viewpoint = (self.stabilize and frame.viewpoint) or Viewpoint()
            for target in frame.targets:
                row = odometer.measure(frame.index, frame.time, target, viewpoint) | names
                held.append(row) if self.smooth else take(row)

        try:
            yield measure
        finally:
            if held:
                from segtrack.tracking.smoothing import smooth_rows  # which loads SciPy

                smooth_rows(held, axes)
            for row in held:
                take(row)


@documented
class WriteTracks(TrackReport, frozen=True):
    """Write a row per target and frame: .csv, .tsv, .json, .txt (MOTChallenge) or .otb.txt.

    Or write labels for another tool: .coco.json or .cvat.xml. The path "-" writes CSV to standard
    output, with each frame's rows as soon as it is done.

    Example:
        >>> clip = np.zeros((3, 60, 80), np.uint8)
        >>> clip[:, 20:40, 10:30] = 255
        >>> write = stages.WriteTracks("tracks.otb.txt")
        >>> frames = list(segtrack.run(clip, stages.Track(box=(10, 20, 20, 20)), write))
        >>> Path("tracks.otb.txt").read_text().split()[0]
        '11,21,20,20'
    """

    suffixes = (*TABLE_SUFFIXES, ".json", ".txt", ".xml", "")

    def __post_init__(self) -> None:
        track_format(self.path)
        super().__post_init__()

    def refuses(self) -> dict[str, str]:
        is_otb = track_format(self.path) == "otb"
        return {"many targets": f"cannot write {self.path}: {ONE_TARGET_ONLY}"} if is_otb else {}

    @property
    def needs_camera(self) -> bool:
        """Other tools' formats hold only boxes, which depend on it only if they are smoothed."""
        kind = track_format(self.path)
        return self.stabilize and (
            kind in ("table", "json") or (self.smooth and kind not in _LABELS)
        )

    def outputs(self, stem: str) -> list[Output]:
        return [] if self.path == STANDARD else super().outputs(stem)

    def open(self, path: Path, first: Frame) -> contextlib.AbstractContextManager[Sink]:
        if self.path == STANDARD:
            return self._printing(first)
        return (self._labelling if track_format(path) in _LABELS else self._saving)(path, first)

    @contextlib.contextmanager
    def _saving(self, path: Path, first: Frame) -> Iterator[Sink]:
        with (
            draft_file(path, lambda: writer.rows > 0) as draft,
            open_text(draft) as file,
            contextlib.closing(TrackWriter(file, path, _columns(first))) as writer,
            self.measuring(first, lambda row: writer.write(rounded(row))) as measure,
        ):
            yield measure

    @contextlib.contextmanager
    def _printing(self, first: Frame) -> Iterator[Sink]:
        def flush() -> None:
            # As bytes, so that it is UTF-8 with plain line ends wherever it runs.
            sys.stdout.buffer.write(text.getvalue().encode())
            sys.stdout.buffer.flush()
            text.truncate(text.seek(0))

        def write(frame: Frame) -> None:
            measure(frame)
            flush()

        text = io.StringIO()
        writer = TrackWriter(text, Path(STANDARD), _columns(first))
        with self.measuring(first, lambda row: writer.write(rounded(row))) as measure:
            yield write
        flush()

    @contextlib.contextmanager
    def _labelling(self, path: Path, first: Frame) -> Iterator[Sink]:
        from segtrack.io.datasets.coco import CocoWriter
        from segtrack.io.datasets.cvat import CvatWriter  # which loads SQLite

        # COCO goes with the pictures that are written, and CVAT with the source.
        is_coco = track_format(path) == "coco"
        shape = first.image.shape[:2] if is_coco else first.geometry.source_shape
        with (
            draft_file(path, lambda: writer.frames > 0) as draft,
            open_text(draft) as file,
            contextlib.closing((CocoWriter if is_coco else CvatWriter)(file, shape)) as writer,
        ):
            yield lambda frame: writer.write(
                frame.index, frame.targets_in_image if is_coco else frame.targets
            )


def _columns(first: Frame) -> tuple[str, ...]:
    return columns_of(first.measured_bands)


@documented
class WritePlot(TrackReport, frozen=True):
    """Plot the targets' paths, and their position, speed and score over time: .png, .svg or .pdf.

    Example:
        >>> clip = np.zeros((3, 60, 80), np.uint8)
        >>> clip[:, 20:40, 10:30] = 255
        >>> write = stages.WritePlot("paths.svg")
        >>> frames = list(segtrack.run(clip, stages.Track(box=(10, 20, 20, 20)), write))
        >>> Path("paths.svg").exists()
        True
    """

    suffixes = PLOT_SUFFIXES

    @contextlib.contextmanager
    def open(self, path: Path, first: Frame) -> Iterator[Sink]:
        from segtrack.drawing.plots import TrackSeries, plot_tracks

        tracks: dict[int, tuple[str, array[float]]] = {}  # far smaller than rows, in a long clip

        def note(row: Row) -> None:
            _, values = tracks.setdefault(row["id"], (f"{row['id']} {row['name']}", array("d")))
            place = complex(math.nan, math.nan) if row["place"] is None else row["place"]
            values.extend([row["time"], place.real, place.imag, row["state"] == "tracked"])
            for name in ("position_x", "position_y", "speed", "score"):
                values.append(math.nan if row[name] is None else row[name])

        image = flatten(in_memory(first.image), first.description.with_bands_known())
        picture = to_rgb(np.asarray(image), display_range(image))
        extent = first.geometry.to_source((0, 0, *picture.shape[1::-1]))
        with draft_file(path) as draft:
            with self.measuring(first, note) as measure:
                yield measure
            series = {
                number: TrackSeries(label, *np.reshape(values, (-1, 8)).T)
                for number, (label, values) in tracks.items()
            }
            axes, unit = self.axes(first)
            figure = plot_tracks(series, picture, extent, axes.origin, unit, time_unit(first))
            write_figure(draft, figure)
