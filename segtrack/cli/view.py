"""`segtrack view`"""

from pathlib import Path

import click

from segtrack.cli import flags
from segtrack.cli.console import announce_compiling, say
from segtrack.errors import import_extra


@click.command(short_help="Choose regions or targets by looking.")
@click.argument("file", type=flags.PATH)
@flags.option(
    "--port", type=click.IntRange(0, 65535), default="any free one", help="The port to listen on."
)
@flags.option("--no-browser", is_flag=True, help="Only print the address.")
@flags.series
def view(file: Path, port: int | None, no_browser: bool, series: int | None) -> int:
    """Open an image or a video in a local page, which also shows the matching command.

    From another machine, forward the port first: ssh -L PORT:127.0.0.1:PORT HOST.
    """
    import os
    import sys
    import threading
    import webbrowser

    import_extra("flask", "view", "segtrack view")
    from segtrack.view.server import open_viewer

    with announce_compiling(), open_viewer(file, port or 0, series) as viewer:
        click.echo(viewer.address)
        say(f"serving {file}; Ctrl-C stops")
        # With no display, Python would take over the terminal with a text browser.
        has_screen = sys.platform != "linux" or any(
            map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
        )
        if has_screen and not no_browser:
            threading.Thread(target=webbrowser.open, args=[viewer.address], daemon=True).start()
        viewer.serve()
    return 0
