"""Zarr folders: OME-Zarr images with their axes and scales, and bare arrays."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from segtrack.axes import UNNAMED
from segtrack.errors import import_extra
from segtrack.io import units
from segtrack.io.arrays import Arranged, Key
from segtrack.io.description import Band, Description
from segtrack.io.files import decoding
from segtrack.io.source import Source

_AXES = {name: name.upper() for name in "tzyxc"} | {"time": "T", "channel": "C", "band": "C"}


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


@dataclass(frozen=True)
class _Squeezed:
    """An array without some of its axes, whose length is 1."""

    path: Path
    array: Any
    kept: list[int]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape[index] for index in self.kept)

    @property
    def dtype(self) -> np.dtype:
        return self.array.dtype

    def __getitem__(self, key: Key) -> np.ndarray:
        parts = dict(zip(self.kept, key, strict=True))
        with decoding(self.path, "a Zarr array"):
            return self.array.oindex[tuple(parts.get(n, 0) for n in range(self.array.ndim))]


def open_zarr(path: Path) -> list[Source] | None:
    """Each image in a group is a series. None if it is georeferenced, and so GDAL's to read."""
    zarr = import_extra("zarr", "tiles", f"{path}: Zarr")
    with decoding(path, "a Zarr folder"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Object at .* is not recognized")
        images = list(_find_images(zarr.open(zarr.storage.LocalStore(path.resolve()), mode="r")))
        if any({"_CRS", "grid_mapping"} & array.attrs.keys() for array, _ in images):
            return None
        if not images:
            raise ValueError("no image inside")
        return [_as_source(path, *image) for image in images]


def _find_images(node: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yield each array at full size, with its OME attributes if it has any."""
    ome = dict(node.attrs.get("ome", node.attrs))
    if hasattr(node, "shape"):
        if node.ndim >= 2:
            yield node, {}
    elif "multiscales" in ome:
        yield node[ome["multiscales"][0]["datasets"][0]["path"]], ome
    else:
        # By length first, so that series 2 comes before series 10.
        for _, member in sorted(node.members(), key=lambda item: (len(item[0]), item[0])):
            yield from _find_images(member)


def _as_source(path: Path, stored: Any, ome: dict[str, Any]) -> Source:
    names = getattr(stored.metadata, "dimension_names", None) or stored.attrs.get(
        "_ARRAY_DIMENSIONS", [""] * stored.ndim
    )
    steps: dict[str, tuple[float, str]] = {}
    if ome:
        scales = ome["multiscales"][0]
        # Before version 0.4, axes were bare names, or always these five.
        axes = [a if isinstance(a, dict) else {"name": a} for a in scales.get("axes", "tczyx")]
        names = [axis["type"] if axis.get("type") in _AXES else axis["name"] for axis in axes]
        for name, axis, size in zip(names, axes, _read_scale(scales, len(axes)), strict=True):
            steps[_AXES.get(name.lower(), UNNAMED)] = size, axis.get("unit") or ""
    letters = [_AXES.get(str(name).lower(), UNNAMED) for name in names]
    if not {"Y", "X"} <= set(letters):
        whole = _Squeezed(path, stored, list(range(stored.ndim)))
        return Source(path, Description.of_array(stored.shape), whole)

    kept = [n for n, size in enumerate(stored.shape) if size > 1 or letters[n] in "YX"]
    array = Arranged(_Squeezed(path, stored, kept), "".join(letters[n] for n in kept))
    spacing, unit = units.common_unit(
        {a: steps[a] for a in "ZYX" if a in steps and a in array.axes}
    )
    description = Description(array.axes, array.shape, spacing=spacing, unit=unit)
    if ome:
        labels = [channel.get("label", "") for channel in ome.get("omero", {}).get("channels", ())]
        labels = labels if len(labels) == description.band_count else [""] * description.band_count
        bands = tuple(map(Band, labels))
        description = replace(description, bands=bands, has_channel_pages="C" in array.axes)
    if "T" in array.axes and "T" in steps and (ratio := units.factor(steps["T"][1], units.SECONDS)):
        description = replace(description, times=np.arange(array.shape[0]) * steps["T"][0] * ratio)
    return Source(path, description, array)


def _read_scale(scales: dict[str, Any], count: int) -> list[float]:
    """The first level's own scale, times the one that all levels share."""
    size = np.ones(count)
    for owner in (scales["datasets"][0], scales):
        for step in owner.get("coordinateTransformations", ()):
            size *= step.get("scale", 1)
    return size.tolist()
