"""Turning Ctrl-C, SIGTERM and a closed terminal into a stop; see `segtrack.stopping`."""

import contextlib
import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any

from segtrack import stopping
from segtrack.cli.console import wipe

_HANG_UP = getattr(signal, "SIGHUP", None)
# `timeout` and other wrappers send one signal twice, which must not cost the partial files.
_GRACE_SECONDS = 0.5

_replaced: dict[int, Any] = {}  # the handlers to put back


@contextlib.contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Hear signals on a thread of their own, which answers even while compiled code runs."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if _HANG_UP and signal.getsignal(_HANG_UP) != signal.SIG_IGN:  # nohup ignores it on purpose
        numbers.append(_HANG_UP)
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    watcher = threading.Thread(target=_watch, args=(receiver, numbers), daemon=True)
    watcher.start()
    signal.set_wakeup_fd(sender.fileno())
    for number in numbers:
        _replaced[number] = signal.signal(number, lambda *_: None)
    try:
        yield
    finally:
        _restore_handlers()
        sender.close()
        stopping.reset()


def _restore_handlers() -> None:
    if _replaced:
        for number, handler in _replaced.items():
            signal.signal(number, handler)
        _replaced.clear()
        signal.set_wakeup_fd(-1)


if hasattr(os, "register_at_fork"):  # a signal to a stage's child process is not for this one
    os.register_at_fork(after_in_child=_restore_handlers)


def _watch(receiver: socket.socket, numbers: list[signal.Signals]) -> None:
    deadline = None
    with receiver:
        for (number,) in iter(lambda: receiver.recv(1), b""):
            if number not in numbers:
                continue
            if deadline is None:
                deadline = time.monotonic() + _GRACE_SECONDS
                with stopping.indivisible():
                    if not stopping.request(number):
                        _abandon(number)
            elif number != _HANG_UP:  # a terminal that closes may say so twice
                time.sleep(max(0.0, deadline - time.monotonic()))
                _abandon(number)


def _abandon(number: int) -> None:
    with contextlib.suppress(OSError):
        os.write(2, f"{wipe()}interrupted\n".encode())  # the main thread may hold stderr's lock
    stopping.abandon(128 + number)
