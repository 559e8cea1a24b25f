"""`segtrack track`"""

from pathlib import Path
from typing import Any

import click

from segtrack.cli import flags
from segtrack.cli.flags import option
from segtrack.options.frames import Selection
from segtrack.options.objects import DetectOptions
from segtrack.options.outputs import MeasuringOptions
from segtrack.options.tracks import TrackOptions

_STARTS = ("box", "point", "boxes", "first_mask", "detections")
_DETECTING = ("diameter", "band", "min_score", "min_size", "max_size")
_WRITERS = {
    "overlay": "overlay",
    "masks": "masks",
    "cutouts": "cutouts",
    "frames": "image",
    "yolo": "yolo",
    "ctc": "ctc",
}


@click.command(short_help="Follow objects through a video.")
@click.argument("video", required=False, type=flags.PATH)
@flags.of(TrackOptions)
@option(
    "--detect",
    type=click.Choice(["objects", "motion"]),
    help="Find the targets: cells, seeds and the like, or what moves before a fixed camera.",
)
@flags.some_of(DetectOptions, *_DETECTING)
@option(
    "--tracks",
    metavar="PATH",
    multiple=True,
    help=".csv, .json, .txt (MOTChallenge), .otb.txt, .coco.json or .cvat.xml; or - to print CSV. "
    "Repeat for more.",
)
@option("--overlay", metavar="PATH", help="The video with boxes, states and trails: .mp4.")
@option("--masks", metavar="DIR", help="A PNG per frame, whose pixels hold the target's id.")
@option("--cutouts", metavar="DIR", help="A PNG per frame, of the targets on a transparent ground.")
@option("--frames", metavar="DIR", help="A PNG per frame, as .coco.json names them.")
@option("--yolo", metavar="DIR", help="The frames and their boxes, as a data set for YOLO.")
@option(
    "--ctc", metavar="DIR", help="Masks and lineage, as the Cell Tracking Challenge takes them."
)
@flags.plot
@flags.overwrite
@flags.selection
@flags.of(MeasuringOptions, without=("path",))
@flags.print_pipeline
def track(video: Path | None, overwrite: bool, print_pipeline: bool, **values: Any) -> int:
    """Follow objects through a video, a folder of frames or a TIFF stack.

    With - for VIDEO, it reads a stream from standard input, as FFmpeg can send from any camera.

    Coordinates count from 0 in the picture as a player shows it; 'segtrack view' finds them by
    looking. With no output flag it writes {stem}_tracks.csv and {stem}_overlay.mp4 here.
    """
    if video is None and not print_pipeline:
        raise click.UsageError("Missing argument 'VIDEO'.")
    detect, detecting = values.pop("detect"), flags.pop_given(values, *_DETECTING)
    _check_start([name for name in _STARTS if values[name]], detect, detecting)
    from segtrack import stages
    from segtrack.cli import jobs
    from segtrack.pipeline_files import KINDS, Pipeline

    selection = Selection(**flags.pop_options(values, Selection))
    measuring = flags.pop_options(values, MeasuringOptions)
    paths = flags.pop_given(values, "tracks", "plot", *_WRITERS)
    paths = paths or {"tracks": ["{stem}_tracks.csv"], "overlay": "{stem}_overlay.mp4"}
    is_outlined = values.pop("outline") or detect == "objects" or _needs_masks(paths)
    pipeline = Pipeline(
        [
            *([stages.Detect(**detecting, motion=detect == "motion")] if detect else []),
            stages.Track(**flags.given(values), outline=is_outlined),
            *(stages.WriteTracks(path, **measuring) for path in paths.pop("tracks", ())),
            *([stages.WritePlot(paths.pop("plot"), **measuring)] if "plot" in paths else []),
            *(KINDS[f"write_{_WRITERS[name]}"](path) for name, path in paths.items()),
        ],
        selection,
    )
    if print_pipeline or video is None:
        return jobs.print_pipeline(pipeline)
    return jobs.run_jobs(
        [(one, pipeline) for one in jobs.expand_inputs([video], pipeline)], overwrite
    )


def _check_start(starts: list[str], detect: str | None, detecting: dict[str, Any]) -> None:
    def flag(name: str) -> str:
        return f"--{name.replace('_', '-')}"

    if not (starts or detect):
        raise click.UsageError(
            "Say what to track, with --box X,Y,W,H, --point X,Y, --first-mask FILE, --boxes FILE, "
            "--detections FILE or --detect objects|motion."
        )
    if starts and detect:
        raise click.UsageError(f"Give --detect or {flag(starts[0])}, not both.")
    if detecting and not detect:
        raise click.UsageError(f"{flag(next(iter(detecting)))} is for --detect.")


def _needs_masks(paths: dict[str, Any]) -> bool:
    from segtrack.io.tracks import track_format

    has_coco = "coco" in map(track_format, paths.get("tracks", ()))
    return has_coco or any(name in paths for name in ("masks", "cutouts", "ctc"))
