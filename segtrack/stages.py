"""The built-in stages, for `segtrack.run`. `WriteTracks` is `write_tracks` in a pipeline file."""

from segtrack.pipeline.drawing import Draw
from segtrack.pipeline.following import Detect, Track
from segtrack.pipeline.geometry import Crop, Resize
from segtrack.pipeline.regions import Quantize, Segment, Smooth
from segtrack.pipeline.reports import WritePlot, WritePolygons, WriteTable, WriteTracks
from segtrack.pipeline.writers import WriteImage, WriteLabels, WriteMasks, WriteOverlay, WriteRender

__all__ = [
    "Crop",
    "Detect",
    "Draw",
    "Quantize",
    "Resize",
    "Segment",
    "Smooth",
    "Track",
    "WriteImage",
    "WriteLabels",
    "WriteMasks",
    "WriteOverlay",
    "WritePlot",
    "WritePolygons",
    "WriteRender",
    "WriteTable",
    "WriteTracks",
]
