"""Importing this lets a process fork safely after OpenCV has worked.

OpenCV's idle threads take locks now and then. A child that is forked just then inherits a lock that
nobody will release, and hangs in its first call. So they are stopped for the moment of a fork.
"""

import os
import threading

import cv2

_before = threading.local()


def _stop_threads() -> None:
    _before.threads = cv2.getNumThreads()
    if _before.threads > 1:
        cv2.setNumThreads(1)


def _restore_threads() -> None:
    if _before.threads > 1:
        cv2.setNumThreads(_before.threads)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_stop_threads, after_in_parent=_restore_threads, after_in_child=_restore_threads
    )
