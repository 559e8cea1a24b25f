"""`segtrack track`"""

from pathlib import Path
from typing import Any

import click

from segtrack.cli import flags
from segtrack.cli.flags import option
from segtrack.options.frames import Selection
from segtrack.options.outputs import MeasuringOptions
from segtrack.options.tracks import TrackOptions


@click.command(short_help="Follow objects through a video.")
@click.argument("video", required=False, type=flags.PATH)
@flags.of(TrackOptions, without=("max_gap",))
@option(
    "--tracks",
    metavar="PATH",
    multiple=True,
    help=".csv, .json, .txt (MOTChallenge) or .otb.txt. Repeat for more.",
)
@option("--overlay", metavar="PATH", help="The video with boxes, states and trails: .mp4.")
@option("--masks", metavar="DIR", help="A PNG per frame, whose pixels hold the target's id.")
@option("--cutouts", metavar="DIR", help="A PNG per frame, of the targets on a transparent ground.")
@flags.plot
@flags.overwrite
@flags.selection
@flags.of(MeasuringOptions, without=("path",))
@flags.print_pipeline
def track(video: Path | None, overwrite: bool, print_pipeline: bool, **values: Any) -> int:
    """Follow objects through a video, a folder of frames or a TIFF stack.

    Coordinates count from 0 in the picture as a player shows it; 'segtrack view' finds them by
    looking. With no output flag it writes {stem}_tracks.csv and {stem}_overlay.mp4 here.
    """
    if video is None and not print_pipeline:
        raise click.UsageError("Missing argument 'VIDEO'.")
    if not any(values[name] for name in ("box", "point", "boxes", "first_mask")):
        raise click.UsageError(
            "Say what to track, with --box X,Y,W,H, --point X,Y, --first-mask FILE or --boxes FILE."
        )
    from segtrack import stages
    from segtrack.cli import jobs
    from segtrack.pipeline_files import KINDS, Pipeline

    selection = Selection(**flags.pop_options(values, Selection))
    measuring = flags.pop_options(values, MeasuringOptions)
    paths = flags.pop_given(values, "tracks", "overlay", "masks", "cutouts", "plot")
    paths = paths or {"tracks": ["{stem}_tracks.csv"], "overlay": "{stem}_overlay.mp4"}
    is_outlined = values.pop("outline") or "masks" in paths or "cutouts" in paths
    pipeline = Pipeline(
        [
            stages.Track(**flags.given(values), outline=is_outlined),
            *(stages.WriteTracks(path, **measuring) for path in paths.pop("tracks", ())),
            *([stages.WritePlot(paths.pop("plot"), **measuring)] if "plot" in paths else []),
            *(KINDS[f"write_{name}"](path) for name, path in paths.items()),
        ],
        selection,
    )
    if print_pipeline or video is None:
        return jobs.print_pipeline(pipeline)
    return jobs.run_jobs(
        [(one, pipeline) for one in jobs.expand_inputs([video], pipeline)], overwrite
    )
