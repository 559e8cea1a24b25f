"""The built-in stages, for `segtrack.run`. `WriteTracks` is `write_tracks` in a pipeline file.

This is the one list of them: pipeline files know every stage that is imported here.
"""

from segtrack.pipeline.cutting import Cutout as Cutout
from segtrack.pipeline.dataset_writers import WriteCtc as WriteCtc
from segtrack.pipeline.dataset_writers import WriteYolo as WriteYolo
from segtrack.pipeline.detecting import Detect as Detect
from segtrack.pipeline.drawing import Draw as Draw
from segtrack.pipeline.following import Track as Track
from segtrack.pipeline.geometry import Crop as Crop
from segtrack.pipeline.geometry import Resize as Resize
from segtrack.pipeline.mask_writers import WriteCutouts as WriteCutouts
from segtrack.pipeline.mask_writers import WriteMasks as WriteMasks
from segtrack.pipeline.regions import Quantize as Quantize
from segtrack.pipeline.regions import Segment as Segment
from segtrack.pipeline.regions import Smooth as Smooth
from segtrack.pipeline.reports import WriteCounts as WriteCounts
from segtrack.pipeline.reports import WritePolygons as WritePolygons
from segtrack.pipeline.reports import WriteTable as WriteTable
from segtrack.pipeline.track_reports import WritePlot as WritePlot
from segtrack.pipeline.track_reports import WriteTracks as WriteTracks
from segtrack.pipeline.writers import WriteImage as WriteImage
from segtrack.pipeline.writers import WriteLabels as WriteLabels
from segtrack.pipeline.writers import WriteOverlay as WriteOverlay
from segtrack.pipeline.writers import WriteRender as WriteRender
