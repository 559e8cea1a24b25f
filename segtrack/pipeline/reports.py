"""Stages that write measurements of regions and objects: tables, counts and polygons."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segtrack.errors import UsageError
from segtrack.io import polygons
from segtrack.io.drafts import draft_file
from segtrack.io.tables import TABLE_SUFFIXES, TableWriter, open_text
from segtrack.options.declaration import documented
from segtrack.pipeline.frame import Frame, in_source
from segtrack.pipeline.rulers import measuring_georeference, time_unit
from segtrack.pipeline.writers import (
    Sink,
    Writer,
    result_of,
    segmented_description,
    source_labels,
)
from segtrack.segmentation.table import Table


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
                table["time_unit"] = column(time_unit(frame))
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
