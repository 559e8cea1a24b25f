"""A decoded frame as a player shows it: in sRGB, with square pixels, and upright."""

import math
from pathlib import Path
from typing import Any

import cv2  # before av: the other order hangs a GUI build's imshow

# isort: split
import av
import numpy as np

from segtrack.errors import DataError
from segtrack.io.description import ALPHA, RGB_BANDS, Band, Description
from segtrack.io.files import decoding

# Numbers from ITU-T H.273.
_UNSPECIFIED = 2
_PQ = 16  # the transfer curve of HDR10
_WIDE_PRIMARIES = (9, 11, 12)  # BT.2020, and the two P3s
_RARE_MATRICES = {8: "YCgCo", 10: "BT.2020 constant luminance", 11: "SMPTE 2085", 14: "ICtCp"}
_SAME_SHAPE = 0.02  # calls and streams change their resolution, and round its sides


class Display:
    """Shows the frames of one stream, all in the size of its first."""

    def __init__(self, path: Path, stream: Any, first: Any) -> None:
        if (matrix := _RARE_MATRICES.get(first.colorspace)) and len(first.format.components) > 2:
            raise DataError(
                f"{path}: its colours are stored as {matrix}, which is not read: "
                "convert it with ffmpeg -vf zscale=matrix=709"
            )
        self._path, self._stored, self._has_shown = path, (first.width, first.height), False
        self._aspect = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1
        components = first.format.components
        self._format, self._bands = "rgb24", RGB_BANDS
        if first.format.name.startswith("gray") and components[0].bits > 8:
            self._format, self._bands = f"gray{min(components[0].bits, 16)}le", (Band(),)
        elif any(component.is_alpha for component in components):
            self._format, self._bands = "rgba", (*RGB_BANDS, Band(role=ALPHA))
        self._reformatter = av.video.reformatter.VideoReformatter()
        self._graphs: dict[Any, Any] = {}  # for the kind of frame last seen

        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(matrix, np.int32)[:5]
        self._transposed = abs(b) > abs(a)
        mirrors = (c < 0, b < 0) if self._transposed else (a < 0, d < 0)
        self._flip = {(True, True): -1, (True, False): 1, (False, True): 0}.get(mirrors)

    @property
    def _size(self) -> dict[str, int]:
        width, height = self._stored
        return {"width": max(1, round(width * self._aspect)), "height": height}

    def describe(self, count: int) -> Description:
        size = (self._size["height"], self._size["width"])[:: -1 if self._transposed else 1]
        if len(self._bands) == 1:
            return Description("TYX", (count, *size), self._bands)
        return Description("TYXC", (count, *size, len(self._bands)), self._bands)

    def show(self, frame: Any, index: int) -> np.ndarray:
        self._check_shape(frame, index)
        with decoding(self._path, f"{frame.format.name} colour, at frame {index}"):
            frame = self._in_srgb(frame) if self._format == "rgb24" else frame
            image = self._reformatter.reformat(
                frame, format=self._format, **self._size
            ).to_ndarray()
        image = cv2.transpose(image) if self._transposed else image
        return image if self._flip is None else cv2.flip(image, self._flip)

    def _check_shape(self, frame: Any, index: int) -> None:
        width, height = self._stored
        if not math.isclose(frame.width / frame.height, width / height, rel_tol=_SAME_SHAPE):
            if self._has_shown:
                raise DataError(
                    f"{self._path}: at frame {index} the picture changes from {width} x {height} "
                    f"to {frame.width} x {frame.height}: take each part with --start and --end"
                )
            self._stored = frame.width, frame.height  # the start lies in a later part
        self._has_shown = True

    def _in_srgb(self, frame: Any) -> Any:
        if not (filters := _colour_filters(frame)):
            return frame
        kind = (frame.width, frame.height, frame.format.name, *filters)
        if kind not in self._graphs:
            self._graphs = {kind: _link(frame, filters)}
        self._graphs[kind].push(frame)
        return self._graphs[kind].pull()


def _colour_filters(frame: Any) -> list[tuple[str, str]]:
    """FFmpeg's filters that bring HDR or wide colour to an ordinary screen."""
    if frame.color_trc == _PQ:
        mapping = "out_transfer=iec61966-2-1:out_primaries=bt709:intent=perceptual"
        return [("scale", mapping), ("format", "rgb24")]
    if frame.color_primaries in _WIDE_PRIMARIES and not frame.format.is_rgb:
        # HLG, which phones record, is made to be shown with an ordinary curve. So only the gamut
        # changes, which is many times faster than mapping the tones.
        matrix = ":ispace=bt2020ncl" if frame.colorspace == _UNSPECIFIED else ""
        even = f"{frame.width + frame.width % 2}:{frame.height + frame.height % 2}"
        return [("scale", even), ("colorspace", f"all=bt709:itrc=bt709:format=yuv420p{matrix}")]
    return []


def _link(frame: Any, filters: list[tuple[str, str]]) -> Any:
    graph = av.filter.Graph()
    first = graph.add(
        "buffer",
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1"
        f":colorspace={frame.colorspace}:range={frame.color_range}",
    )
    steps = [graph.add(*step) for step in filters]
    graph.link_nodes(first, *steps, graph.add("buffersink")).configure()
    return graph
