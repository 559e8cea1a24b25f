"""`segtrack detect`"""

from pathlib import Path
from typing import Any

import click

from segtrack.cli import flags
from segtrack.cli.flags import option
from segtrack.cli.labelling import label_images
from segtrack.options.objects import DetectOptions


@click.command(short_help="Count and measure objects.")
@click.argument("inputs", metavar="IMAGE...", nargs=-1, type=flags.PATH)
@option("--table", metavar="PATH", help="A row per object: .csv or .tsv.")
@flags.counts
@option("--overlay", metavar="PATH", help="The picture with its objects outlined and numbered.")
@option(
    "--labels", metavar="PATH", help="Label image, with 0 for the background: .tif, .npy, .png."
)
@option("--polygons", metavar="PATH", help="Objects as polygons: .gpkg or .geojson.")
@flags.overwrite
@flags.of(DetectOptions)
@flags.selection
@flags.scheduler
@flags.print_pipeline
def detect(inputs: tuple[Path, ...], **values: Any) -> int:
    """Find the separate objects in images, folders of images, volumes or videos.

    With no output flag it writes {stem}_labels.tif, {stem}_overlay.png and {stem}_objects.csv here,
    where {stem} is the input's name without its suffix. A table or counts path with no {stem}
    gathers all the inputs, with a column that names the file.
    """
    return label_images("Detect", inputs, values, table="{stem}_objects.csv")
