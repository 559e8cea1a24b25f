"""`segtrack cutout`"""

from pathlib import Path
from typing import Any

import click

from segtrack.cli import flags
from segtrack.cli.flags import option
from segtrack.options.cutouts import CutoutOptions
from segtrack.options.frames import Selection

_WRITERS = {"output": "write_cutouts", "mask": "write_masks", "overlay": "write_overlay"}


@click.command(short_help="Cut an object out of a picture.")
@click.argument("image", required=False, type=flags.PATH)
@flags.of(CutoutOptions)
@option("-o", "--output", metavar="PATH", help="The object on a transparent ground: .png.")
@option("--mask", metavar="PATH", help="The object in white on black: .png.")
@option("--overlay", metavar="PATH", help="The picture with the object outlined.")
@flags.overwrite
@flags.some_of(Selection, "bands", "series")
@flags.print_pipeline
def cutout(image: Path | None, overwrite: bool, print_pipeline: bool, **values: Any) -> int:
    """Cut an object out of a picture, given a box around it or points on it.

    Coordinates count from 0 at the top left. To correct the result, run it again with a --point
    where the object is missing, or an --exclude where the ground was taken. With no output flag it
    writes {stem}_cutout.png here.
    """
    if image is None and not print_pipeline:
        raise click.UsageError("Missing argument 'IMAGE'.")
    if not (values["box"] or values["points"]):
        raise click.UsageError("Say what to cut out, with --box X,Y,W,H or --point X,Y.")
    from segtrack import stages
    from segtrack.cli import jobs
    from segtrack.pipeline_files import KINDS, Pipeline

    selection = Selection(**flags.pop_options(values, Selection))
    paths = flags.pop_given(values, *_WRITERS) or {"output": "{stem}_cutout.png"}
    writers = [KINDS[_WRITERS[name]](path) for name, path in paths.items()]
    pipeline = Pipeline([stages.Cutout(**flags.given(values)), *writers], selection)
    if print_pipeline or image is None:
        return jobs.print_pipeline(pipeline)
    return jobs.run_jobs(
        [(one, pipeline) for one in jobs.expand_inputs([image], pipeline)], overwrite
    )
