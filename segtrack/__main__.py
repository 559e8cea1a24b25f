"""Where the command starts. Ctrl-C is answered before anything slow is imported."""

import os
import signal


def start() -> None:
    signal.signal(signal.SIGINT, lambda number, _: os._exit(128 + number))
    from segtrack.cli.main import main

    main()


if __name__ == "__main__":
    start()
