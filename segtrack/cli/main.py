"""The `segtrack` command: its verbs, and how errors and signals become one line and a status."""

import sys
from typing import NoReturn

import click

from segtrack import stopping
from segtrack.cli import cluster, cutout, detect, regress, run, segment, track, view
from segtrack.cli.console import EXPECTED_ERRORS, describe, say, status_of
from segtrack.cli.process import tune_process
from segtrack.cli.signals import stopping_on_signals


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="segtrack")
def commands() -> None:
    """Segment images, count objects, cut them out and track them in video, by mean shift."""


for verb in (
    segment.segment,
    detect.detect,
    cutout.cutout,
    track.track,
    run.run,
    view.view,
    cluster.cluster,
    regress.regress,
):
    commands.add_command(verb)


def main(arguments: list[str] | None = None) -> NoReturn:
    tune_process()
    with stopping_on_signals():
        status = _run(arguments)
    sys.exit(status)


def _run(arguments: list[str] | None) -> int:
    try:
        status = commands(arguments, prog_name="segtrack", standalone_mode=False) or 0
        stopping.check()
        return status
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "segtrack"
        say(f"error: {error.format_message()} See '{command} --help'.")
        return 2
    except ImportError as error:
        from segtrack.cli.opencv import is_opencv_fault, repair_command

        advice = f": run '{repair_command()}'" if is_opencv_fault(error) else ""
        say(f"error: {error}{advice}")
        return 1
    except EXPECTED_ERRORS as error:
        say(f"error: {describe(error)}")
        return status_of(error)
    except stopping.Stopped as stop:
        say("; ".join(["interrupted", *getattr(stop, "__notes__", [])]))
        return 128 + stop.args[0]
