"""`segtrack track`"""

from pathlib import Path
from typing import Any

import click

from segtrack import defaults
from segtrack.cli import flags
from segtrack.cli.flags import Numbers, option


@click.command(short_help="Follow objects through a video.")
@click.argument("video", required=False, type=flags.PATH)
@option(
    "--box",
    type=Numbers(),
    multiple=True,
    metavar="X,Y,W,H",
    help="A target in the first frame. Repeat for more.",
)
@option(
    "--point",
    type=Numbers(),
    multiple=True,
    metavar="X,Y",
    help="Track the object under this point. Repeat for more.",
)
@option(
    "--boxes",
    metavar="FILE.csv",
    help="Rows of name, frame, x, y, width, height; a repeated name corrects its track.",
)
@option(
    "--tracks",
    metavar="PATH",
    multiple=True,
    help=".csv, .json, .txt (MOTChallenge) or .otb.txt. Repeat for more.",
)
@option("--overlay", metavar="PATH", help="The video with boxes, states and trails: .mp4.")
@option("--masks", metavar="DIR", help="A PNG per frame, whose pixels hold the target's id.")
@flags.plot
@flags.overwrite
@flags.selection
@option(
    "--scale",
    type=float,
    metavar="PIXELS",
    default="the file's own",
    help="Pixels to a unit of length, for speed, path length and area.",
)
@option("--smooth", is_flag=True, help="Smooth positions and velocities by kernel regression.")
@option(
    "--cues",
    type=lambda text: text.split(","),
    metavar="A[,B]",
    default=",".join(defaults.CUES),
    help="What to follow; 'color' alone is the classic histogram tracker.",
)
@flags.print_pipeline
def track(video: Path | None, overwrite: bool, print_pipeline: bool, **values: Any) -> int:
    """Follow objects through a video, a folder of frames or a TIFF stack.

    Coordinates count from 0 in the picture as a player shows it; 'segtrack view' finds them by
    looking. With no output flag it writes {stem}_tracks.csv and {stem}_overlay.mp4 here.
    """
    if video is None and not print_pipeline:
        raise click.UsageError("Missing argument 'VIDEO'.")
    if not (values["box"] or values["point"] or values["boxes"]):
        raise click.UsageError(
            "Say what to track, with --box X,Y,W,H, --point X,Y or --boxes FILE."
        )
    from segtrack import stages
    from segtrack.cli import jobs
    from segtrack.pipeline.files import Pipeline
    from segtrack.pipeline.sources import Selection

    selection = Selection(**flags.pop_given(values, *flags.SELECTION))
    measuring = flags.pop_given(values, "scale", "smooth")
    paths = flags.pop_given(values, "tracks", "overlay", "masks", "plot")
    paths = paths or {"tracks": ["{stem}_tracks.csv"], "overlay": "{stem}_overlay.mp4"}
    writers = {"overlay": stages.WriteOverlay, "masks": stages.WriteMasks, "plot": stages.WritePlot}
    pipeline = Pipeline(
        [
            stages.Track(**flags.given(values), outline="masks" in paths),
            *(stages.WriteTracks(path, **measuring) for path in paths.pop("tracks", ())),
            *(writers[name](path) for name, path in paths.items()),
        ],
        selection,
    )
    if print_pipeline or video is None:
        return jobs.print_pipeline(pipeline)
    return jobs.run_jobs(
        [(one, pipeline) for one in jobs.expand_inputs([video], pipeline)], overwrite
    )
