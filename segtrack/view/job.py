"""The one owner of a piece of work: its edits, its history, and the result that follows it."""

import contextlib
import functools
import operator
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import msgspec

from segtrack.errors import DataError, SegtrackError
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.stage import Stage
from segtrack.view.changes import Changes, Superseded
from segtrack.view.commands import Flag, spell_command
from segtrack.view.history import History, Work
from segtrack.view.reading import Reading
from segtrack.view.screen import Pictures

Result = TypeVar("Result")


class Edit(msgspec.Struct, tag_field="kind", forbid_unknown_fields=True):
    """What a page may send. Its `kind` is its class's name."""

    def apply(self, job: Any, work: Any) -> Any:
        """The new work; or an error, in the page's words."""
        raise NotImplementedError


class Set(Edit):
    """New values for some of the work's fields."""

    values: dict[str, Any]

    def apply(self, job: Any, work: Work) -> Work:
        return msgspec.convert(msgspec.structs.asdict(work) | self.values, type(work))


class Export(NamedTuple):
    """A download, and the flag by which the command writes the same."""

    label: str
    flag: str
    name: str  # after the input's stem; with no suffix, it is a folder
    writer: Callable[[str], Stage]
    about: str
    is_usual: bool = False  # whether the command writes it even if it was never downloaded


class Outcome(NamedTuple, Generic[Work, Result]):
    version: int
    work: Work
    result: Result | None = None
    error: str | None = None


class Job(ABC, Generic[Work, Result]):
    """Edits make new work at once. A thread of the job's own then brings the result up to date."""

    name: ClassVar[str]
    verb: ClassVar[str]
    edits: ClassVar[tuple[type[Edit], ...]] = ()
    not_undone: ClassVar[tuple[str, ...]] = ()
    pictures: Pictures

    def __init__(self, reading: Reading, changes: Changes, start: Work) -> None:
        self.reading, self.changes = reading, changes
        self.downloaded: set[str] = set()
        self._history, self._editing = History(start, self.not_undone), threading.RLock()
        self._wanted = Outcome[Work, Result](1, start)
        self._done = Outcome[Work, Result](0, start)
        self._worker = threading.Thread(target=self._keep_up, daemon=True)

    @abstractmethod
    def check(self, work: Work) -> None:
        """Raise if the work cannot be done, so that the edit is refused."""

    @abstractmethod
    def compute(self, work: Work) -> Result | None:
        """None if the work asks for nothing yet. It may give up once the work has changed."""

    @abstractmethod
    def describe(self, work: Work, latest: Result | None) -> dict[str, Any]:
        """What the page shows. While the job is busy, `latest` is of earlier work."""

    @abstractmethod
    def flags(self, work: Work) -> Iterator[Flag]: ...

    @abstractmethod
    def exports(self, work: Work) -> Sequence[Export]:
        """Those that this work can give."""

    @abstractmethod
    def frames(self, work: Work, result: Result, export: Export) -> Iterator[Frame]:
        """What the command's writers would be given."""

    @property
    @abstractmethod
    def lookups(self) -> dict[str, Callable[..., Any]]:
        """What else a page may ask for, given whole numbers. Each returns bytes, or data."""

    @property
    def work(self) -> Work:
        return self._wanted.work

    @property
    def version(self) -> int:
        return self._wanted.version

    def start(self) -> None:
        with self._editing:
            if self._worker.ident is None:
                self._worker.start()

    def close(self) -> None:
        """The changes have been closed."""
        if self._worker.ident is not None:
            self._worker.join()

    def edit(self, message: dict[str, Any]) -> None:
        gesture = message.pop("gesture", None)
        edit = msgspec.convert(message, functools.reduce(operator.or_, self.edits, Set))
        with self._changing():
            work = edit.apply(self, self.work)
            self.check(work)
            self._history.record(work, gesture)

    def undo(self) -> None:
        with self._changing():
            self._history.undo()

    def redo(self) -> None:
        with self._changing():
            self._history.redo()

    def adopt(self, work: Work) -> Work:
        """See new work before any page does. Only fields that are `not_undone` may be changed."""
        return work

    def state(self) -> dict[str, Any]:
        done, (version, work, _, _) = self._done, self._wanted
        is_busy, exports = done.version != version, self.exports(work)
        return {
            "version": version,
            "is_busy": is_busy,
            "error": None if is_busy else done.error,
            "can_undo": self._history.can_undo,
            "can_redo": self._history.can_redo,
            "pictures": self.pictures.describe(),
            "exports": [
                {"name": one.name, "label": one.label, "about": one.about} for one in exports
            ],
            "command": self._command(work, exports),
            **self.describe(work, done.result),
        }

    def outcome(self) -> Outcome[Work, Result]:
        """That of the work as it is. Raises `Superseded` while the job is busy."""
        if (done := self._done).version != self.version:
            raise Superseded
        return done

    def settled(self) -> Outcome[Work, Result]:
        """Wait for the result of the work as it then is."""
        self.start()
        self.changes.wait_for(lambda: self._done.version == self.version)
        if self.changes.is_closed:
            raise DataError("the viewer has been stopped")
        return self._done

    def write(self, name: str, folder: Path, advance: Callable[[], None]) -> int:
        """Write an export into an empty folder, and return the version that it is of."""
        version, work, result, error = self.settled()
        export = next((one for one in self.exports(work) if one.name == name), None)
        if result is None or export is None:
            raise DataError(error or "the work no longer gives that download")
        writer = export.writer(str(folder / f"{{stem}}_{name}"))
        written = writer(self.frames(work, result, export))
        assert isinstance(written, Generator)
        with contextlib.closing(written):
            for _ in written:
                if self.version != version or self.changes.is_closed:
                    raise Superseded
                advance()
        return version

    def _command(self, work: Work, exports: Sequence[Export]) -> list[str]:
        wanted = [one for one in exports if one.is_usual or one.name in self.downloaded]
        outputs = [(one.flag, f"{{stem}}_{one.name}") for one in wanted]
        if not outputs:
            return []
        flags = [*self.flags(work), *outputs, ("--overwrite",)]
        return spell_command(self.verb, self.reading, flags)

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with self._editing:
            yield
            if self._history.now != self.work:
                self._history.record(self.adopt(self._history.now))
                self._wanted = Outcome(self.version + 1, self._history.now)
                self.changes.announce()

    def _keep_up(self) -> None:
        while not self.changes.is_closed:
            wanted = self._wanted
            try:
                self._done = wanted._replace(result=self.compute(wanted.work))
            except Exception as error:  # or the page would wait for ever
                self._done = wanted._replace(error=in_words(error))
            self.changes.announce()
            self.changes.wait_for(lambda: self._done.version != self.version)


def in_words(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory: view a smaller file"
    return str(error) if isinstance(error, SegtrackError | OSError | ValueError) else repr(error)
