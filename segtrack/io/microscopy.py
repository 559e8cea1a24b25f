"""What microscopes' TIFFs say of pixel sizes, times and channels: OME, ImageJ and their kin."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import tifffile

from segtrack.io import units
from segtrack.io.description import Description

_STRAIGHT_LINE = 0  # ImageJ's number for that calibration function


class _Facts(NamedTuple):
    steps: dict[str, tuple[float, str]]  # a size and its unit, by axis
    interval: float | None = None  # seconds
    times: Sequence[float] | None = None  # seconds, from any start
    names: Sequence[str] = ()
    scale: float = 1.0
    offset: float = 0.0


def _seconds(value: Any, unit: str) -> float | None:
    ratio = None if value is None else units.factor(unit, units.SECONDS)
    return None if ratio is None else float(value) * ratio


def _as_list(elements: Any) -> list[Any]:
    """tifffile gives an XML element that stands once as itself."""
    return elements if isinstance(elements, list) else [elements] if elements else []


class Microscopy:
    """The metadata of one open file. If it has several kinds, the fullest comes first."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def add_to(self, description: Description, series: Any) -> Description:
        is_stack = description.axes[0] != "Y"
        readers = (self._read_ome, self._read_imagej, self._read_lsm, self._read_micromanager)
        found = [facts for read in readers if (facts := read(series, is_stack))]
        for facts in found:
            if not description.spacing:
                spacing, unit = units.common_unit(facts.steps)
                description = replace(description, spacing=spacing, unit=unit)
            if description.times is None and is_stack:
                description = replace(description, times=_times(facts, description.shape[0]))
            bands = description.bands
            if len(facts.names) == len(bands) and not any(band.name for band in bands):
                bands = tuple(b._replace(name=n) for b, n in zip(bands, facts.names, strict=True))
            if (facts.scale, facts.offset) != (1, 0):
                bands = tuple(b._replace(scale=facts.scale, offset=facts.offset) for b in bands)
            description = replace(description, bands=bands)
        return description

    @cached_property
    def _ome_images(self) -> list[Any]:
        if not self._file.is_ome:
            return []
        return _as_list(tifffile.xml2dict(self._file.ome_metadata)["OME"].get("Image"))

    def _read_ome(self, series: Any, is_stack: bool) -> _Facts | None:
        if series.kind not in ("ome", "mmstack") or not (images := self._ome_images):
            return None
        if len(images) == len(self._file.series):
            pixels = images[self._file.series.index(series)]["Pixels"]
        else:  # tifffile leaves out the images whose pixels are elsewhere
            pixels = next((i for i in images if i.get("Name") == series.name), images[0])["Pixels"]
        steps = {
            axis: (size, pixels.get(f"PhysicalSize{axis}Unit", units.MICRONS))
            for axis in "XYZ"
            if (size := pixels.get(f"PhysicalSize{axis}"))
        }
        if "X" in steps:  # pixels are square unless the file says otherwise; voxels seldom are
            steps.setdefault("Y", steps["X"])
        names = [str(channel.get("Name", "")) for channel in _as_list(pixels.get("Channel"))]
        if not is_stack:
            return _Facts(steps, names=names)
        starts: dict[int, float] = {}  # a frame's time is that of its first plane
        for plane in _as_list(pixels.get("Plane")) if pixels["SizeT"] > 1 else ():
            time = _seconds(plane.get("DeltaT"), plane.get("DeltaTUnit", units.SECONDS))
            if time is not None:
                starts[plane["TheT"]] = min(time, starts.get(plane["TheT"], time))
        unit = pixels.get("TimeIncrementUnit", units.SECONDS)
        times = [starts[frame] for frame in sorted(starts)]
        return _Facts(steps, _seconds(pixels.get("TimeIncrement"), unit), times, names)

    def _read_imagej(self, series: Any, is_stack: bool) -> _Facts | None:
        if not (imagej := self._file.imagej_metadata):
            return None

        def unit_of(key: str, default: str) -> str:  # ImageJ spells µ as \u00B5
            text = str(imagej.get(key, default))
            return re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), text)

        steps, unit = {}, unit_of("unit", "")
        if "unit" in imagej or "spacing" in imagej:
            per_x, per_y = (value or 1.0 for value in series.keyframe.resolution)
            steps = {
                "X": (1 / per_x, unit),
                "Y": (1 / per_y, unit_of("yunit", unit)),
                "Z": (imagej.get("spacing") or 1.0, unit_of("zunit", unit)),
            }
        interval = _seconds(imagej.get("finterval"), unit_of("tunit", "sec")) if is_stack else None
        names = _as_list(imagej.get("Labels"))[: imagej.get("channels", 0)]
        facts = _Facts(steps, interval, None, [name.partition("\n")[0] for name in names])
        if imagej.get("cf") == _STRAIGHT_LINE:
            return facts._replace(scale=imagej.get("c1", 1.0), offset=imagej.get("c0", 0.0))
        return facts

    def _read_lsm(self, series: Any, is_stack: bool) -> _Facts | None:
        if not (lsm := self._file.lsm_metadata):
            return None
        steps = {axis: (1e6 * lsm[f"VoxelSize{axis}"], units.MICRONS) for axis in "XYZ"}
        names = lsm.get("ChannelColors", {}).get("ColorNames", ())
        return _Facts(steps, lsm.get("TimeIntervall"), lsm.get("TimeStamps"), names)

    def _read_micromanager(self, series: Any, is_stack: bool) -> _Facts | None:
        if series.kind != "mmstack":
            return None
        summary = self._file.micromanager_metadata["Summary"]
        sizes = {"X": "PixelSize_um", "Y": "PixelSize_um", "Z": "z-step_um"}
        steps = {axis: (summary.get(key, 0), units.MICRONS) for axis, key in sizes.items()}
        return _Facts(steps, summary.get("Interval_ms", 0) / 1000, None, summary.get("ChNames", ()))


def _times(facts: _Facts, count: int) -> np.ndarray | None:
    """The measured times if every frame has its own, or else the planned ones."""
    times = np.array([] if facts.times is None else facts.times[:count], float)
    if len(times) == count and (np.diff(times) > 0).all():
        return times - times[0]
    return np.arange(count) * facts.interval if facts.interval and facts.interval > 0 else None
