"""A clip's work as a boxes file, whose last line is a comment that holds the page's settings."""

import re
import secrets
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode

import msgspec
from platformdirs import user_data_path

from segtrack.errors import DataError
from segtrack.io.boxes import read_boxes, write_boxes
from segtrack.io.drafts import draft_file
from segtrack.io.text import read_text
from segtrack.view.tracks.work import TrackWork, subjects_of

# As in a web address, since a spreadsheet would split the line at a comma or quote its quotes.
_SETTINGS = "# viewer: "
_LISTS = ("line", "origin")
_CARRYING_ON = TrackWork(end=None)


def write_work(path: Path, work: TrackWork) -> None:
    write_boxes(path, work.prompts())
    usual, own = _CARRYING_ON.settings, work.settings | {"end": work.end or None}
    changed = {
        name: "" if value is None else value for name, value in own.items() if value != usual[name]
    }
    if changed:
        with path.open("a", encoding="utf-8", newline="") as file:
            file.write(f"{_SETTINGS}{urlencode(changed, doseq=True)}\n")


def read_work(path: Path) -> TrackWork:
    """From any file that `--boxes` takes. It is tracked at once."""
    subjects = subjects_of(read_boxes(path))
    line = re.search(rf'^"?{_SETTINGS}([^\s,;"]*)', read_text(path), re.MULTILINE)
    settings: dict[str, Any] = {
        name: values if name in _LISTS else values[0] or None
        for name, values in parse_qs(line[1] if line else "", keep_blank_values=True).items()
    }
    try:
        work = msgspec.convert(_CARRYING_ON.settings | settings, TrackWork, strict=False)
    except msgspec.ValidationError as error:
        raise DataError(
            f"{path}: the viewer's settings in its last line are damaged: remove that line"
        ) from error
    return msgspec.structs.replace(work, subjects=subjects)


class SavedWork:
    """A file of this run's own, in the user's data folder. It exists from the first mark on."""

    def __init__(self, stem: str) -> None:
        name = f"{stem[:60]}_{date.today()}_{secrets.token_hex(2)}.csv"
        self.path: Path = user_data_path("segtrack", appauthor=False) / name
        self.error: str | None = None

    def save(self, work: TrackWork) -> None:
        if not work.subjects:  # the last that was worth having stays
            return
        try:
            with draft_file(self.path) as draft:
                write_work(draft, work)
            self.error = None
        except (OSError, DataError) as error:
            self.error = str(error)
