"""Text files in, and text cells out."""

import math
import unicodedata
from pathlib import Path

from segtrack.errors import DataError
from segtrack.io.files import require_file

# What editors and spreadsheets save. With more candidates, short files would be misread.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    require_file(path)
    matches = from_bytes(
        path.read_bytes(), cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    # Bytes are valid UTF-8 only by design, so that comes first, however odd the text may look.
    for match in sorted(matches, key=lambda match: "utf_8" not in match.could_be_from_charset):
        if "\0" not in str(match):
            return str(match)
    raise DataError(f"{path}: this is not a text file: save it as UTF-8 text")


def tidy_name(name: str) -> str:
    """Names that look the same are the same: whatever their spaces, and however é is encoded."""
    return " ".join(unicodedata.normalize("NFC", name.translate(_INVISIBLE)).split())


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
