"""A way to hear of finished tiles that costs no import of Dask."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

listener: ContextVar[Callable[[int], None] | None] = ContextVar("listener", default=None)


@contextlib.contextmanager
def on_tile(advance: Callable[[int], None]) -> Iterator[None]:
    """Inside the block, call `advance(total)` for each tile that the Segment stage finishes."""
    token = listener.set(advance)
    try:
        yield
    finally:
        listener.reset(token)
