"""Where the command starts. Ctrl-C is answered before anything slow is imported."""

import _signal  # `signal` would first spend milliseconds on its enums
import os


def start() -> None:
    _signal.signal(_signal.SIGINT, lambda number, _: os._exit(128 + number))
    from segtrack.cli.main import main

    main()


if __name__ == "__main__":
    start()
