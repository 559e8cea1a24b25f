"""`segtrack segment`"""

from pathlib import Path
from typing import Any

import click

from segtrack.cli import flags
from segtrack.cli.flags import option
from segtrack.cli.labelling import label_images
from segtrack.options.images import SegmentOptions


@click.command(short_help="Split images into regions.")
@click.argument("inputs", metavar="IMAGE...", nargs=-1, type=flags.PATH)
@option("--labels", metavar="PATH", help="Label image: .tif, .npy or .png.")
@option("--overlay", metavar="PATH", help="The picture with its boundaries drawn.")
@option("--render", metavar="PATH", help="Each region in its mean colour.")
@option("--table", metavar="PATH", help="A row per region: .csv or .tsv.")
@flags.counts
@option("--polygons", metavar="PATH", help="Regions as polygons: .gpkg or .geojson.")
@flags.overwrite
@flags.of(SegmentOptions)
@flags.selection
@flags.scheduler
@flags.print_pipeline
def segment(inputs: tuple[Path, ...], **values: Any) -> int:
    """Split images, folders of images, volumes or videos into regions.

    With no output flag it writes {stem}_labels.tif and {stem}_overlay.png here, where {stem} is
    the input's name without its suffix. Any output path may hold {stem}. A table or counts path
    without it gathers all the inputs, with a column that names the file.
    """
    return label_images("Segment", inputs, values)
