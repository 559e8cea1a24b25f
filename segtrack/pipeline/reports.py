"""Stages that write measurements: region tables, polygons, tracks and their plot."""

import contextlib
from array import array
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segtrack.drawing.regions import display_range, to_rgb
from segtrack.errors import UsageError
from segtrack.io import polygons, units
from segtrack.io.drafts import draft_file
from segtrack.io.figures import PLOT_SUFFIXES, write_figure
from segtrack.io.tables import TABLE_SUFFIXES, TableWriter, open_text
from segtrack.io.tracks import ONE_TARGET_ONLY, TrackWriter, track_format
from segtrack.options.declaration import documented
from segtrack.options.outputs import TracksFileOptions
from segtrack.pipeline.frame import Frame, in_source
from segtrack.pipeline.rulers import measuring_georeference, pixel_size, unit_of
from segtrack.pipeline.writers import (
    Sink,
    Writer,
    result_of,
    segmented_description,
    source_labels,
)
from segtrack.segmentation.table import Table
from segtrack.tracking.measurements import COLUMNS, Odometer, PixelSize, Row, rounded, smooth_rows


def source_table(frame: Frame) -> dict[str, np.ndarray]:
    """A frame's region table, taken back through any crop and resize, with its unit named."""
    result, description = result_of(frame), segmented_description(frame)
    georeference = measuring_georeference(description)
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
            if georeference is None:  # a map's coordinates do not depend on the image's
                centre = (table[f"centroid_{name}"] / step + 0.5) / scale - 0.5 + start
                table[f"centroid_{name}"] = centre * (step * scale if is_calibrated else 1)
                if not is_calibrated:
                    table["area"] = table["area"] / scale
                    table["perimeter"] = table["perimeter"] / scale**0.5  # both axes scale alike
                    if "diameter" in table:
                        table["diameter"] = table["diameter"] / scale**0.5
    names = {"unit": result.unit} | ({"crs": georeference.crs_name} if georeference else {})
    return table | {key: np.full(len(table["label"]), name, object) for key, name in names.items()}


def _time_unit(frame: Frame) -> str:
    return units.SECONDS if frame.origin.is_timed else "frame"


class TableReport(Writer, frozen=True):
    """Rows about each frame's regions or objects. For a clip, each row starts with its frame."""

    suffixes = TABLE_SUFFIXES

    @property
    def needs(self) -> tuple[str, ...]:
        return ("labels",)

    def rows(self, frame: Frame) -> Table:
        raise NotImplementedError

    @contextlib.contextmanager
    def open(self, path: Path, first: Frame) -> Iterator[Sink]:
        def write(frame: Frame) -> None:
            table = self.rows(frame)
            if not first.origin.is_still:
                column = partial(np.full, len(table["unit"]))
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


@documented
class WriteTable(TableReport, frozen=True):
    """Write a row per region or object, as .csv or .tsv. For a clip, each starts with its frame.

    Example:
        >>> image = np.kron([[0, 200]], np.ones((20, 30))).astype(np.uint8)
        >>> write = stages.WriteTable("regions.csv")
        >>> frames = list(segtrack.run(image, stages.Segment(), write))
        >>> Path("regions.csv").read_text()[:17]
        'label,area,pixels'
    """

    def rows(self, frame: Frame) -> Table:
        return source_table(frame)


@documented
class WriteCounts(TableReport, frozen=True):
    """Write a row per image, with its count and their total area, as .csv or .tsv.

    For objects, it also says how many of them the border cuts.

    Example:
        >>> image = np.kron([[0, 200]], np.ones((20, 30))).astype(np.uint8)
        >>> write = stages.WriteCounts("counts.csv")
        >>> frames = list(segtrack.run(image, stages.Segment(), write))
        >>> Path("counts.csv").read_text().split()
        ['count,area,unit', '2,1200,px']
    """

    def rows(self, frame: Frame) -> Table:
        table = source_table(frame)
        row: dict[str, Any] = {"count": len(table["label"])}
        row |= {name: table[name].sum() for name in ("on_border", "area") if name in table}
        row["unit"] = result_of(frame).unit
        return {name: np.array([value]) for name, value in row.items()}


@documented
class WritePolygons(Writer, frozen=True):
    """Write a still's regions or objects as polygons with the table's columns: .gpkg or .geojson.

    Example:
        >>> image = np.kron([[0, 200]], np.ones((20, 30))).astype(np.uint8)
        >>> write = stages.WritePolygons("regions.geojson")
        >>> frames = list(segtrack.run(image, stages.Segment(), write))
        >>> Path("regions.geojson").read_text().count("Polygon")
        2
    """

    suffixes = polygons.POLYGON_SUFFIXES

    def __post_init__(self) -> None:
        super().__post_init__()
        polygons.require_polygon_tools()

    @property
    def needs(self) -> tuple[str, ...]:
        return ("labels",)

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
                in_source(frame, segmented_description(frame)),
            )


@documented
class WriteTracks(Writer, TracksFileOptions, frozen=True):
    """Write a row per target and frame: .csv, .tsv, .json, .txt (MOTChallenge) or .otb.txt.

    Example:
        >>> clip = np.zeros((3, 60, 80), np.uint8)
        >>> clip[:, 20:40, 10:30] = 255
        >>> write = stages.WriteTracks("tracks.otb.txt")
        >>> frames = list(segtrack.run(clip, stages.Track(box=(10, 20, 20, 20)), write))
        >>> Path("tracks.otb.txt").read_text().split()[0]
        '11,21,20,20'
    """

    suffixes = (*TABLE_SUFFIXES, ".json", ".txt")

    def __post_init__(self) -> None:
        track_format(self.path)
        super().__post_init__()

    def refuses(self) -> dict[str, str]:
        is_otb = track_format(self.path) == "otb"
        return {"many targets": f"cannot write {self.path}: {ONE_TARGET_ONLY}"} if is_otb else {}

    def _measure(self, first: Frame) -> tuple[PixelSize, str]:
        if (scale := self.scale) is None:
            description = in_source(first, first.description)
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


@documented
class WritePlot(Writer, frozen=True):
    """Plot the targets' paths, and their scores over time: .png, .svg or .pdf.

    Example:
        >>> clip = np.zeros((3, 60, 80), np.uint8)
        >>> clip[:, 20:40, 10:30] = 255
        >>> write = stages.WritePlot("paths.svg")
        >>> frames = list(segtrack.run(clip, stages.Track(box=(10, 20, 20, 20)), write))
        >>> Path("paths.svg").exists()
        True
    """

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
