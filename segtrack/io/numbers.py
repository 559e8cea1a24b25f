"""Numbers as spreadsheets spell them: with either decimal mark, and with their thousands apart."""

import math
import re
from collections.abc import Iterable

_OTHER = {".": ",", ",": "."}
_SPACES = " \u00a0\u202f\u2009'’"  # thousands separators that are never decimal marks
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: a thousand, or about one?
# By decimal mark. Groups of two are India's lakhs and crores.
_GROUPED = {
    mark: re.compile(
        rf"[-+−]?[1-9]\d{{0,2}}(?P<gap>[{other}{_SPACES}])(\d{{2,3}}(?P=gap))*\d{{3}}([{mark}]\d*)?"
    )
    for mark, other in _OTHER.items()
}


class AmbiguousError(ValueError):
    """Its argument is a cell whose value the other cells do not settle."""


def find_decimal_mark(cells: Iterable[str], usual: str) -> str:
    """The decimal mark of all these cells. Where none shows it, it is the `usual` one."""
    shown: dict[str, str] = {}  # for each mark, a cell in which it must be the decimal one
    doubtful: dict[str, str] = {}
    has_groups = False
    for cell in cells:
        marks = [mark for mark in ".," if mark in cell]
        if marks and _EITHER_WAY.fullmatch(cell):
            doubtful.setdefault(marks[0], cell)
        elif len(marks) == 1 and cell.count(marks[0]) == 1:
            shown.setdefault(marks[0], cell)
        elif marks:
            for mark, grouped in _GROUPED.items():
                if grouped.fullmatch(cell):
                    shown.setdefault(mark, cell)
                    has_groups = True
    if len(shown) == 2:
        raise AmbiguousError(shown[_OTHER[usual]])
    mark = next(iter(shown), usual)
    if _OTHER[mark] in doubtful and not has_groups:
        raise AmbiguousError(doubtful[_OTHER[mark]])
    return mark


def plain(cell: str, mark: str) -> str:
    """A number spelled with a decimal point and nothing else. Other text is left as it is."""
    grouped = _GROUPED[mark].fullmatch(cell)
    bare = (cell.replace(grouped["gap"], "") if grouped else cell).replace(mark, ".")
    bare = bare.replace("−", "-")
    return bare if bare == cell or math.isfinite(to_float(bare)) else cell


def to_float(text: str) -> float:
    """The value of a plain number, or else NaN."""
    try:
        return float(text) if "_" not in text else math.nan
    except ValueError:
        return math.nan


def is_number(cell: str) -> bool:
    """Whether a cell is a number, by either mark."""
    return any(math.isfinite(to_float(plain(cell.strip(), mark))) for mark in ".,")


def spell(value: float) -> str:
    """The shortest text that reads back as exactly this value; nothing for NaN."""
    return repr(float(value)).removesuffix(".0") if value == value else ""
