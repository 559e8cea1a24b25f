"""`segtrack segment`"""

from pathlib import Path
from typing import Any

import click

from segtrack import defaults
from segtrack.cli import flags
from segtrack.cli.flags import Numbers, option


def _axis(text: str) -> int | str:
    return text.lower() if text.lower() in ("auto", "none") else int(text)


@click.command(short_help="Split images into regions.")
@click.argument("inputs", metavar="IMAGE...", nargs=-1, type=flags.PATH)
@option("--labels", metavar="PATH", help="Label image: .tif, .npy or .png.")
@option("--overlay", metavar="PATH", help="The picture with its boundaries drawn.")
@option("--render", metavar="PATH", help="Each region in its mean colour.")
@option("--table", metavar="PATH", help="A row per region: .csv or .tsv.")
@option("--polygons", metavar="PATH", help="Regions as polygons: .gpkg or .geojson.")
@flags.overwrite
@option(
    "--merge",
    type=float,
    default=defaults.MERGE,
    help="From 0, the plain regions, to 1, a single one.",
)
@option("--regions", type=int, help="How many regions to aim for, in place of --merge.")
@option(
    "--spatial-bandwidth",
    type=float,
    default=defaults.SPATIAL_BANDWIDTH,
    help="Window radius in pixels.",
)
@option(
    "--range-bandwidth",
    type=Numbers(),
    metavar="R[,R..]",
    default="estimated",
    help="In Lab units for colour, else the data's; one, or one per band.",
)
@option("--min-size", type=int, default=defaults.MIN_SIZE, help="Least pixels in a region.")
@flags.kernel(defaults.IMAGE_KERNEL)
@option(
    "--tol",
    type=float,
    default=defaults.IMAGE_TOL,
    help="Stop at a step this short, in bandwidths.",
)
@option("--max-iter", type=int, default=defaults.IMAGE_MAX_ITER, help="Most steps for a pixel.")
@option(
    "--color",
    type=click.Choice(defaults.COLORS),
    default=defaults.COLOR,
    help="How to read the channels.",
)
@option(
    "--channel-axis",
    type=_axis,
    metavar="N|none",
    default=defaults.CHANNEL_AXIS,
    help="The axis of the bands.",
)
@option(
    "--spacing",
    type=Numbers(),
    metavar="[Z,]Y,X",
    default="the file's own",
    help="Size of a pixel or voxel.",
)
@flags.selection
@option(
    "--tile-size", type=int, default="only for large images", help="Work in tiles of this side."
)
@flags.scheduler
@option("--threads", type=int, default="all cores", help="Threads to use.")
@option(
    "--device",
    type=click.Choice(defaults.DEVICES),
    default=defaults.DEVICE,
    help="Where the filter runs.",
)
@flags.print_pipeline
def segment(
    inputs: tuple[Path, ...],
    overwrite: bool,
    scheduler: str | None,
    print_pipeline: bool,
    **values: Any,
) -> int:
    """Split images, folders of images, volumes or videos into regions.

    With no output flag it writes {stem}_labels.tif and {stem}_overlay.png here, where {stem} is
    the input's name without its suffix. Any output path may hold {stem}.
    """
    if not inputs and not print_pipeline:
        raise click.UsageError("Missing argument 'IMAGE...'.")
    from segtrack import stages
    from segtrack.cli import jobs
    from segtrack.pipeline.files import Pipeline
    from segtrack.pipeline.sources import Selection

    writers = {
        "labels": stages.WriteLabels,
        "overlay": stages.WriteOverlay,
        "render": stages.WriteRender,
        "table": stages.WriteTable,
        "polygons": stages.WritePolygons,
    }
    paths = flags.pop_given(values, *writers)
    selection = Selection(**flags.pop_given(values, *flags.SELECTION))
    stage = stages.Segment(**flags.given(values))

    def pipeline(is_clip: bool) -> Pipeline:
        suffix = ".mp4" if is_clip else ".png"
        chosen = paths or {"labels": "{stem}_labels.tif", "overlay": "{stem}_overlay" + suffix}
        return Pipeline([stage, *(writers[name](to) for name, to in chosen.items())], selection)

    opened = jobs.expand_inputs(inputs, pipeline(False), scheduler)
    if print_pipeline:
        return jobs.print_pipeline(pipeline(any(one.is_clip for one in opened[:1])))
    return jobs.run_jobs([(one, pipeline(one.is_clip)) for one in opened], overwrite, scheduler)
