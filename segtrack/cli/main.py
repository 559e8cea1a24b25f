"""The `segtrack` command: its verbs, and how errors and signals become one line and a status."""

import signal
import sys
from types import FrameType
from typing import NoReturn

import click

from segtrack.cli import cluster, regress, run, segment, track, view
from segtrack.cli.console import EXPECTED_ERRORS, describe, say, status_of
from segtrack.cli.process import tune_process

_HEADLESS_FIX = (
    ": on a server, run 'pip uninstall -y opencv-python && pip install opencv-python-headless'"
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="segtrack")
def commands() -> None:
    """Segment images and track objects in video, by mean shift."""


for verb in (segment.segment, track.track, run.run, view.view, cluster.cluster, regress.regress):
    commands.add_command(verb)


class Stopped(BaseException):
    """Raised by a signal, so that every writer keeps or removes what it has."""


def _stop(number: int, _: FrameType | None) -> None:
    raise Stopped(number)


def main(arguments: list[str] | None = None) -> NoReturn:
    tune_process()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        sys.exit(commands(arguments, prog_name="segtrack", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "segtrack"
        say(f"error: {error.format_message()} See '{command} --help'.")
        sys.exit(2)
    except ImportError as error:
        lacks_gl = "libGL" in str(error) or "libgthread" in str(error) or "libxcb" in str(error)
        say(f"error: {error}{_HEADLESS_FIX * lacks_gl}")
        sys.exit(1)
    except EXPECTED_ERRORS as error:
        say(f"error: {describe(error)}")
        sys.exit(status_of(error))
    except (Stopped, SystemError) as error:
        # Compiled code wraps an exception raised by a signal handler.
        stop: BaseException | None = error
        while stop is not None and not isinstance(stop, Stopped):
            stop = stop.__cause__
        if stop is None:
            raise
        say("; ".join(["interrupted", *getattr(error, "__notes__", [])]))
        sys.exit(128 + stop.args[0])
