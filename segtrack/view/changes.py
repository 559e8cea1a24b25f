"""How pages and workers learn that something has changed."""

import threading
from collections.abc import Callable


class Superseded(Exception):
    """What was asked for belongs to work that has since changed."""


class Changes:
    def __init__(self) -> None:
        self.revision, self.is_closed = 0, False
        self._condition = threading.Condition()

    def announce(self) -> None:
        with self._condition:
            self.revision += 1
            self._condition.notify_all()

    def wait_for(self, is_true: Callable[[], bool], seconds: float | None = None) -> None:
        """It also returns when the viewer closes."""
        with self._condition:
            self._condition.wait_for(lambda: self.is_closed or is_true(), seconds)

    def close(self) -> None:
        self.is_closed = True
        self.announce()
