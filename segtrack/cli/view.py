"""`segtrack view`"""

from pathlib import Path
from typing import Any

import click

from segtrack.cli import flags
from segtrack.cli.console import announce_compiling, say
from segtrack.errors import import_extra
from segtrack.options.frames import Selection
from segtrack.options.images import FilterOptions


@click.command(short_help="Segment, count, cut out or track by looking.")
@click.argument("file", type=flags.PATH)
@flags.option(
    "--port", type=click.IntRange(0, 65535), default="any free one", help="The port to listen on."
)
@flags.option("--no-browser", is_flag=True, help="Only print the address.")
@flags.option("--boxes", metavar="FILE", help="Carry on from saved work, or from tracks.")
@flags.some_of(Selection, "fps", "bands", "series")
@flags.some_of(FilterOptions, "channel_axis", "spacing")
def view(file: Path, port: int | None, no_browser: bool, boxes: str | None, **values: Any) -> int:
    """Open an image, a volume or a video in a local page, which also shows the matching command.

    From another machine, forward the port first: ssh -L PORT:127.0.0.1:PORT HOST.
    """
    import os
    import sys
    import threading
    import webbrowser

    for module in ("flask", "platformdirs"):
        import_extra(module, "view", "segtrack view")
    from segtrack.view.server import open_viewer

    selection = Selection(**flags.pop_options(values, Selection))
    axes = flags.pop_options(values, FilterOptions)
    FilterOptions(**axes)  # which checks them
    with (
        announce_compiling(),
        open_viewer(file, port or 0, selection, **axes, boxes=boxes) as viewer,
    ):
        click.echo(viewer.address)
        say("; ".join([f"serving {file}", *viewer.bench.notes, "Ctrl-C stops"]))
        # With no display, Python would take over the terminal with a text browser.
        has_screen = sys.platform != "linux" or any(
            map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
        )
        if has_screen and not no_browser:
            threading.Thread(target=webbrowser.open, args=[viewer.address], daemon=True).start()
        viewer.serve()
    return 0
