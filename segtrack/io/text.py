"""Text files in, and text cells out."""

from pathlib import Path

from segtrack.errors import DataError
from segtrack.io.picture import require_file

# What editors and spreadsheets save. With more candidates, short files would be misread.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    require_file(path)
    match = from_bytes(
        path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise DataError(f"{path}: this is not a text file: save it as UTF-8 text")
    return str(match)


def as_text_cell(text: str) -> str:
    """Keep a spreadsheet from running text as a formula. Signed numbers are left alone."""
    if not text.lstrip().startswith(("=", "+", "-", "@")) and not text.startswith(("\t", "\r")):
        return text
    try:
        float(text.replace(",", "."))
    except ValueError:
        return f"'{text}" if text.strip() not in "+-" else text
    return text


def from_text_cell(cell: str) -> str:
    """Undo `as_text_cell`."""
    return cell[1:] if cell == as_text_cell(cell[1:]) else cell
