"""The page's requests for an image. The browser holds the hierarchy, so the slider needs none."""

import functools
import gzip
import io
import math
import tempfile
from pathlib import Path
from typing import Any

import flask
import numpy as np

from segtrack import defaults
from segtrack.drawing.regions import display_range, encode_png, to_rgb
from segtrack.errors import DataError
from segtrack.options.images import SegmentOptions
from segtrack.pipeline.frame import Frame, Origin
from segtrack.pipeline.inputs import Input
from segtrack.pipeline.regions import reconcile
from segtrack.pipeline.reports import WriteTable
from segtrack.pipeline.rulers import ruler_for
from segtrack.pipeline.writers import WriteLabels
from segtrack.segmentation.in_memory import InMemorySegmentation, segment_image
from segtrack.view.commands import spell_command, spell_numbers

_DOWNLOADS = {"labels.tif": WriteLabels, "table.csv": WriteTable}


class ImageViewer:
    page = "image.html"

    def __init__(self, opened: Input, scratch: Path) -> None:
        self._input, self._scratch = opened, scratch
        self._image, self._description = opened.source.picture()
        if not isinstance(self._image, np.ndarray) or defaults.needs_tiles(
            math.prod(self._image.shape[:2]), 3
        ):
            raise DataError(
                f"{opened.path}: this image is too large for a browser: view a crop of it"
            )
        self._segment = functools.lru_cache(1)(self._segment_anew)
        self._measure = functools.lru_cache(1)(InMemorySegmentation.table)
        self._cut = functools.lru_cache(1)(lambda result, merge: result.cut(merge=merge))
        self._segment(())

    def close(self) -> None:
        pass

    def add_routes(self, routes: flask.Blueprint) -> None:
        routes.add_url_rule("/picture.png", view_func=self.picture)
        routes.add_url_rule("/hierarchy", view_func=self.hierarchy)
        routes.add_url_rule("/plain", view_func=self.plain)
        routes.add_url_rule("/command", view_func=self.command)
        routes.add_url_rule("/region", view_func=self.region)
        routes.add_url_rule(
            "/download/<any('labels.tif', 'table.csv'):name>", view_func=self.download
        )

    @staticmethod
    def _settings() -> tuple[tuple[str, Any], ...]:
        """The options that the request sets, as the command line would read them."""
        readers: dict[str, Any] = {
            "spatial_bandwidth": float,
            "range_bandwidth": lambda text: tuple(map(float, text.split(","))),
            "min_size": int,
        }
        settings = []
        for name, read in readers.items():
            if text := flask.request.args.get(name, "").strip():
                try:
                    settings.append((name, read(text)))
                except ValueError:
                    raise DataError(
                        f"{name.replace('_', ' ')} must be a number, not {text!r}"
                    ) from None
        return tuple(settings)

    def _segment_anew(self, settings: tuple[tuple[str, Any], ...]) -> InMemorySegmentation:
        options = SegmentOptions(merge=0, **dict(settings))
        options, description = reconcile(options, self._description)
        return segment_image(self._image, None, options, ruler_for(description))

    def _current(self) -> InMemorySegmentation:
        return self._cut(self._segment(self._settings()), float(flask.request.args["merge"]))

    def picture(self) -> flask.Response:
        picture = to_rgb(np.asarray(self._image), display_range(self._image))
        picture[self._segment(self._settings()).labels == 0] = 0
        return flask.Response(encode_png(picture), mimetype="image/png")

    def hierarchy(self) -> dict[str, Any]:
        result = self._segment(self._settings())
        tree, usual = result.hierarchy, SegmentOptions()
        return {
            "name": self._input.path.name,
            "count": tree.count,
            "merges": tree.merges.ravel().tolist(),
            "levels": tree.levels.tolist(),
            "merge": defaults.MERGE,
            "defaults": {
                "spatial_bandwidth": "automatic",
                "range_bandwidth": ",".join(
                    dict.fromkeys(f"{v:.3g}" for v in result.range_bandwidth)
                ),
                "min_size": usual.min_size,
            },
        }

    def plain(self) -> flask.Response:
        labels = self._segment(self._settings()).labels.astype("<i4")
        return flask.Response(
            gzip.compress(labels.data, 1),
            headers={"Content-Encoding": "gzip"},
            mimetype="application/octet-stream",
        )

    def command(self) -> dict[str, str]:
        values = [*self._settings(), ("merge", float(flask.request.args["merge"]))]
        flags = [
            f"--{name.replace('_', '-')}={spell_numbers(np.ravel(value))}" for name, value in values
        ]
        flags += [
            word for name in _DOWNLOADS for word in (f"--{Path(name).stem}", f"{{stem}}_{name}")
        ]
        return {"command": spell_command("segment", self._input, flags)}

    def region(self) -> dict[str, Any]:
        result = self._current()
        y, x = (
            int(np.clip(int(flask.request.args[axis]), 0, size - 1))
            for axis, size in zip("yx", result.labels.shape, strict=True)
        )
        label = int(result.labels[y, x])
        return (
            {name: column[label - 1].item() for name, column in self._measure(result).items()}
            | {"unit": result.unit}
            if label
            else {}
        )

    def download(self, name: str) -> flask.Response:
        frame = Frame(
            0,
            0.0,
            self._image,
            self._current(),
            origin=Origin(is_still=True),
            description=self._description,
        )
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            list(_DOWNLOADS[name](str(Path(folder, name)))(iter([frame])))
            content = io.BytesIO(Path(folder, name).read_bytes())
        return flask.send_file(
            content,
            as_attachment=True,
            download_name=f"{self._input.stem}_{name}".replace("\n", " "),
        )
