"""Stages that write measurements: region tables, polygons, tracks and their plot."""

import contextlib
from array import array
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segtrack.drawing.regions import display_range, to_rgb
from segtrack.errors import UsageError, require_positive
from segtrack.io import polygons, units
from segtrack.io.drafts import draft_file
from segtrack.io.figures import PLOT_SUFFIXES, write_figure
from segtrack.io.tables import TABLE_SUFFIXES, TableWriter, open_text
from segtrack.io.tracks import TrackWriter, track_format
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.rulers import measuring_place, pixel_size, unit_of
from segtrack.pipeline.writers import (
    Sink,
    Writer,
    segmentation_of,
    segmented_description,
    source_labels,
)
from segtrack.tracking.measurements import COLUMNS, Odometer, PixelSize, Row, rounded, smooth_rows


def source_table(frame: Frame) -> dict[str, np.ndarray]:
    """A frame's region table, taken back through any crop and resize, with its unit named."""
    result, description = segmentation_of(frame), segmented_description(frame)
    place = measuring_place(description)
    table = dict(result.table())
    if (at := frame.placement) is not None:
        step_y, step_x = result.layout.spacing
        is_calibrated = description.steps is not None
        for name, extent, start, scale, step in (
            ("x", "width", at.left, at.scale_x, step_x),
            ("y", "height", at.top, at.scale_y, step_y),
        ):
            table[name] = table[name] / scale + start
            table |= {column: table[column] / scale for column in (extent, "pixels")}
            if place is None:  # a map's coordinates do not depend on the image's
                centre = (table[f"centroid_{name}"] / step + 0.5) / scale - 0.5 + start
                table[f"centroid_{name}"] = centre * (step * scale if is_calibrated else 1)
                table["area"] = table["area"] / (1 if is_calibrated else scale)
    names = {"unit": result.unit} | ({"crs": place.crs_name} if place else {})
    return table | {key: np.full(len(table["label"]), name, object) for key, name in names.items()}


def _time_unit(frame: Frame) -> str:
    return units.SECONDS if frame.origin.is_timed else "frame"


class WriteTable(Writer, frozen=True):
    """Write a row per region, as .csv or .tsv. For a clip, each row starts with its frame."""

    suffixes = TABLE_SUFFIXES

    @property
    def needs(self) -> tuple[str, ...]:
        return ("segmentation",)

    @contextlib.contextmanager
    def open(self, path: Path, first: Frame) -> Iterator[Sink]:
        def write(frame: Frame) -> None:
            table = source_table(frame)
            if not first.origin.is_still:
                column = partial(np.full, len(table["label"]))
                table = {"frame": column(frame.index), "time": column(frame.time)} | table
                table["time_unit"] = column(_time_unit(frame))
            writer.write_columns(table)

        def has_rows() -> bool:
            return draft.stat().st_size > 0

        with (
            draft_file(path, None if first.origin.is_still else has_rows) as draft,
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
    def open(self, path: Path, first: Frame) -> Iterator[Sink]:
        if not first.origin.is_still:
            raise UsageError(f"{path}: polygons are for one image: for a clip, write labels")
        with draft_file(path) as draft:
            yield lambda frame: polygons.write_polygons(
                draft,
                path,
                source_labels(frame),
                source_table(frame),
                frame.in_source(segmented_description(frame)),
            )


class WriteTracks(Writer, frozen=True, kw_only=True):
    """Write a row per target and frame: .csv, .tsv, .json, .txt (MOTChallenge) or .otb.txt.

    Velocity, path length and area are in the source's own unit, unless `scale` gives the pixels to
    another. `smooth` takes positions and velocities from a kernel regression on time, once the clip
    has ended.
    """

    scale: float | None = None
    smooth: bool = False
    suffixes = (*TABLE_SUFFIXES, ".json", ".txt")

    def __post_init__(self) -> None:
        track_format(self.path)
        super().__post_init__()
        if self.scale is not None:
            require_positive("scale", self.scale)

    def _measure(self, first: Frame) -> tuple[PixelSize, str]:
        if (scale := self.scale) is None:
            description = first.in_source(first.description)
            return partial(pixel_size, description), unit_of(description)
        return lambda *_: (1 / scale, 1 / scale), units.PIXELS if scale == 1 else units.CUSTOM

    @property
    def needs(self) -> tuple[str, ...]:
        return ("targets",)

    @contextlib.contextmanager
    def open(self, path: Path, first: Frame) -> Iterator[Sink]:
        size, unit = self._measure(first)
        odometer, held = Odometer(size), list[Row]()
        names = {"unit": unit, "time_unit": _time_unit(first)}

        def write(frame: Frame) -> None:
            for target in frame.targets:
                row = odometer.measure(frame.index, frame.time, target) | names
                held.append(row) if self.smooth else writer.write(rounded(row))

        with draft_file(path, lambda: writer.rows > 0) as draft, open_text(draft) as file:
            writer = TrackWriter(file, path, (*COLUMNS, "area", *names))
            try:
                yield write
            finally:
                smooth_rows(held, size)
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
    def open(self, path: Path, first: Frame) -> Iterator[Sink]:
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

        with draft_file(path) as draft:
            yield note
            series = {
                key: (label, np.reshape(rows, (-1, 5))) for key, (label, rows) in tracks.items()
            }
            write_figure(draft, plot_tracks(series, _time_unit(first), *backdrop))
