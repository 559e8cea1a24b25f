"""The marks are saved at every edit, so that they outlast the viewer and any command finds them."""

import secrets
from datetime import date
from pathlib import Path

from platformdirs import user_data_path

from segtrack.errors import DataError
from segtrack.io.boxes import Prompt, write_boxes
from segtrack.io.drafts import draft_file


class SavedMarks:
    """A boxes file of this run's own, in the user's data folder. It exists from the first mark."""

    def __init__(self, stem: str) -> None:
        name = f"{stem[:60]}_{date.today()}_{secrets.token_hex(2)}.csv"
        self.path: Path = user_data_path("segtrack", appauthor=False) / name
        self.error: str | None = None
        self._saved: list[Prompt] = []

    def save(self, prompts: list[Prompt]) -> None:
        if prompts == self._saved:
            return
        try:
            with draft_file(self.path) as draft:
                write_boxes(draft, prompts)
            self._saved, self.error = prompts, None
        except (OSError, DataError) as error:
            self.error = str(error)
