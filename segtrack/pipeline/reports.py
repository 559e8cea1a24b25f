"""Stages that write measurements: region tables, polygons, tracks and their plot."""

import contextlib
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from segtrack import defaults
from segtrack.drawing.regions import display_range, to_rgb
from segtrack.errors import UsageError, require_positive
from segtrack.io import polygons
from segtrack.io.figures import PLOT_SUFFIXES, write_figure
from segtrack.io.outputs import staged
from segtrack.io.tables import TABLE_SUFFIXES, TableWriter, open_text
from segtrack.io.tracks import TrackWriter, track_format
from segtrack.pipeline.frame import Frame, Source
from segtrack.pipeline.writers import Sink, Writer, segmentation_of, source_labels
from segtrack.tracking.measurements import COLUMNS, Odometer, Row, rounded, smooth_rows


def source_table(frame: Frame) -> dict[str, np.ndarray]:
    """A frame's region table, with its geometry taken back through any crop and resize."""
    result, at = segmentation_of(frame), frame.placement
    table = dict(result.table())
    if at is None:
        return table
    step_y, step_x = result.layout.spacing
    for name, extent, start, scale, step in (
        ("x", "width", at.left, at.scale_x, step_x),
        ("y", "height", at.top, at.scale_y, step_y),
    ):
        centre = (table[f"centroid_{name}"] / step + 0.5) / scale - 0.5 + start
        table |= {f"centroid_{name}": centre * step, name: table[name] / scale + start}
        table |= {column: table[column] / scale for column in (extent, "area", "pixels")}
    return table


class WriteTable(Writer, frozen=True):
    """Write a row per region, as .csv or .tsv. For a clip, each row starts with its frame."""

    suffixes = TABLE_SUFFIXES

    @property
    def needs(self) -> tuple[str, ...]:
        return ("segmentation",)

    @contextlib.contextmanager
    def open(self, path: Path, source: Source) -> Iterator[Sink]:
        def write(frame: Frame) -> None:
            table = source_table(frame)
            when = {} if source.is_still else {"frame": frame.index, "time": frame.time}
            rows = len(table["label"])
            writer.write_columns(
                {name: np.full(rows, value) for name, value in when.items()} | table
            )

        with (
            staged(path, lambda: not source.is_still and draft.stat().st_size > 0) as draft,
            open_text(draft) as file,
        ):
            writer = TableWriter(file, path.suffix)
            yield write


class WritePolygons(Writer, frozen=True):
    """Write a still's regions as polygons with the table's columns: .gpkg or .geojson."""

    suffixes = polygons.POLYGON_SUFFIXES

    def __post_init__(self) -> None:
        super().__post_init__()
        polygons.require_polygon_tools()

    @property
    def needs(self) -> tuple[str, ...]:
        return ("segmentation",)

    @contextlib.contextmanager
    def open(self, path: Path, source: Source) -> Iterator[Sink]:
        if not source.is_still:
            raise UsageError(f"{path}: polygons are for one image: for a clip, write labels")
        with staged(path) as draft:
            yield lambda frame: polygons.write_polygons(
                draft, path, source_labels(frame), source_table(frame), frame.tags.place
            )


class WriteTracks(Writer, frozen=True, kw_only=True):
    """Write a row per target and frame: .csv, .tsv, .json, .txt (MOTChallenge) or .otb.txt.

    `scale` is the pixels to a unit of length, for velocity, path length and area. `smooth` takes
    positions and velocities from a kernel regression on time, once the clip has ended.
    """

    scale: float = defaults.SCALE
    smooth: bool = False
    suffixes = (*TABLE_SUFFIXES, ".json", ".txt")

    def __post_init__(self) -> None:
        track_format(self.path)
        super().__post_init__()
        require_positive("scale", self.scale)

    @property
    def needs(self) -> tuple[str, ...]:
        return ("targets",)

    @contextlib.contextmanager
    def open(self, path: Path, source: Source) -> Iterator[Sink]:
        odometer, held = Odometer(self.scale), list[Row]()

        def write(frame: Frame) -> None:
            for target in frame.targets:
                row = odometer.measure(frame.index, frame.time, target)
                held.append(row) if self.smooth else writer.write(rounded(row))

        with staged(path, lambda: writer.rows > 0) as draft, open_text(draft) as file:
            writer = TrackWriter(file, path, (*COLUMNS, "area"))
            try:
                yield write
            finally:
                smooth_rows(held, self.scale)
                for row in held:
                    writer.write(rounded(row))
                writer.close()


class WritePlot(Writer, frozen=True):
    """Plot the targets' paths, and their scores over time: .png, .svg or .pdf."""

    suffixes = PLOT_SUFFIXES

    @property
    def needs(self) -> tuple[str, ...]:
        return ("targets",)

    @contextlib.contextmanager
    def open(self, path: Path, source: Source) -> Iterator[Sink]:
        from segtrack.drawing.plots import plot_tracks

        tracks: dict[int, tuple[str, array[float]]] = {}
        backdrop: list[Any] = []

        def note(frame: Frame) -> None:
            if not backdrop:
                picture = to_rgb(np.asarray(frame.image), display_range(frame.image))
                backdrop.extend([picture, frame.geometry.to_source((0, 0, *picture.shape[1::-1]))])
            for target in frame.targets:
                _, rows = tracks.setdefault(target.id, (f"{target.id} {target.name}", array("d")))
                centre = target.center or (np.nan, np.nan)
                rows.extend([frame.time, *centre, target.score, target.state == "tracked"])

        with staged(path) as draft:
            yield note
            series = {
                key: (label, np.reshape(rows, (-1, 5))) for key, (label, rows) in tracks.items()
            }
            write_figure(draft, plot_tracks(series, *backdrop))
