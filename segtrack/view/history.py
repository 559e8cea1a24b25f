"""Undo and redo, over work that is never changed in place."""

from collections import deque
from typing import Generic, TypeVar

import msgspec

Work = TypeVar("Work", bound=msgspec.Struct)

_MOST_STEPS = 500


class History(Generic[Work]):
    """`not_undone` names the fields that make no step, and that a step back leaves as they are."""

    def __init__(self, start: Work, not_undone: tuple[str, ...] = ()) -> None:
        self.now, self._not_undone = start, not_undone
        self._past, self._future = deque[Work](maxlen=_MOST_STEPS), deque[Work]()
        self._gesture: str | None = None

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def record(self, work: Work, gesture: str | None = None) -> None:
        """Changes of one gesture, such as a slider's drag, are one step."""
        if self._as_now(work) != self.now:
            if gesture is None or gesture != self._gesture:
                self._past.append(self.now)
            self._future.clear()
            self._gesture = gesture
        self.now = work

    def undo(self) -> None:
        self._step(self._past, self._future)

    def redo(self) -> None:
        self._step(self._future, self._past)

    def _step(self, ahead: deque[Work], behind: deque[Work]) -> None:
        if ahead:
            behind.append(self.now)
            self.now, self._gesture = self._as_now(ahead.pop()), None

    def _as_now(self, work: Work) -> Work:
        kept = {name: getattr(self.now, name) for name in self._not_undone}
        return msgspec.structs.replace(work, **kept)
