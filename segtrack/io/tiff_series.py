"""From tifffile's series to ours: appended frames are joined, and stage positions are parted."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segtrack.axes import UNNAMED
from segtrack.errors import DataError
from segtrack.io.tiff_pages import PAGE, PLAIN_KINDS, OpenTiff

# tifffile's letters. Any other, such as a stage position or an angle, parts a file into series.
_AXES = {**{axis: axis for axis in "TZYXC"}, "S": "C", "E": "C", "I": UNNAMED, "Q": UNNAMED}
_NARROWEST_PAGE = 17  # anything narrower is more likely a count of bands


class Stack(NamedTuple):
    """Pages that belong together.

    Attributes:
        series: tifffile's, or the first of those that were joined.
        letters: tifffile's letter for each axis of the table, and then of a page.
        table: The pages; see `tiff_pages.Pages`.
        siblings: The other files that hold some of them.
        note: What is missing, if the file promises more.
    """

    series: Any
    letters: str
    table: np.ndarray
    siblings: frozenset[Path] = frozenset()
    note: str = ""

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.table.shape, *self.series.keyframe.shape)

    @property
    def is_array(self) -> bool:
        """tifffile saves an untagged (Y, X, C) array as Y pages, each only C wide."""
        is_untagged = self.series.kind == "shaped" and self.letters.endswith("QYX")
        return is_untagged and self.shape[-1] < min(_NARROWEST_PAGE, *self.shape[-3:-1])

    @property
    def axes(self) -> str:
        """As `segtrack.axes` names them."""
        return "".join(UNNAMED if self.is_array else _AXES.get(a, UNNAMED) for a in self.letters)


def find_stacks(path: Path, opened: OpenTiff) -> Iterator[Stack]:
    """Yield each series that has pages in this file; other positions have their own files."""
    for joined in _join(opened, [_as_stack(*item) for item in enumerate(opened.series)]):
        for stack in _split(joined):
            if stack.series.kind in ("ome", "mmstack", "ndtiff"):
                yield from _present_part(path, stack)
            else:
                yield stack


def _as_stack(index: int, series: Any) -> Stack:
    page, sizes = series.keyframe, zip(series.axes.upper(), series.shape, strict=True)
    has_array_shape = series.kind == "shaped" and series.axes.endswith("QYX")
    kept = [(a, size) for a, size in sizes if size > 1 or a in "YX" or has_array_shape]
    letters, shape = "".join(letter for letter, _ in kept), tuple(size for _, size in kept)
    if shape[-page.ndim :] != page.shape:  # the array was reshaped to fit its pages
        count = math.prod(shape) // page.size
        letters, shape = "I" * (count > 1) + page.axes, (count,) * (count > 1) + page.shape
    table = np.zeros(shape[: -page.ndim], PAGE)
    table["series"], table["number"] = index, np.arange(table.size).reshape(table.shape)
    return Stack(series, letters, table)


def _join(opened: OpenTiff, stacks: list[Stack]) -> list[Stack]:
    """Frames that were appended, singly or in chunks, are a series each to tifffile."""
    alike: dict[object, list[Stack]] = defaultdict(list)
    for number, stack in enumerate(stacks):
        chunk, page = _as_chunk(stack), stack.series.keyframe
        can_join = stack.series.kind in ("shaped", *PLAIN_KINDS) and not stack.letters.startswith(
            "Z"
        )
        frame = (chunk.letters[1:], chunk.shape[1:], page.shape, page.dtype, page.photometric)
        alike[frame if can_join else number].append(stack)
    joined = []
    for first, *more in alike.values():
        table = np.concatenate([_as_chunk(stack).table for stack in (first, *more)])
        if more and first.series.kind in PLAIN_KINDS:  # these were grouped by their compression
            table = table[np.argsort([opened.series[s][n].index for s, n in table.tolist()])]
        joined.append(_as_chunk(first)._replace(table=table) if more else first)
    return joined


def _as_chunk(stack: Stack) -> Stack:
    """With a first axis that counts frames, even if there is only one."""
    if stack.table.ndim and stack.letters[0] in "TIQ" and not stack.is_array:
        return stack
    return stack._replace(letters="I" + stack.letters, table=stack.table[None])


def _split(stack: Stack) -> Iterator[Stack]:
    apart = [n for n, letter in enumerate(stack.letters[: stack.table.ndim]) if letter not in _AXES]
    letters = "".join(letter for n, letter in enumerate(stack.letters) if n not in apart)
    table = np.moveaxis(stack.table, apart, range(len(apart)))
    for place in np.ndindex(table.shape[: len(apart)]):
        yield Stack(stack.series, letters, table[(*place, ...)])


def _present_part(path: Path, stack: Stack) -> Iterator[Stack]:
    """Yield the pages that exist, if any is in this file. tifffile would make the rest zeros.

    A recording that was stopped early, and one file of a set on its own, are whole as they are.
    """
    pages = [stack.series[number] for number in stack.table["number"].ravel().tolist()]
    pages = [page if page is not None and any(page.dataoffsets) else None for page in pages]
    names = {page.parent.filehandle.path for page in pages if page is not None}
    files = frozenset(Path(name).resolve() for name in names)
    if path.resolve() not in files:
        return
    stack = stack._replace(siblings=files - {path.resolve()})
    is_there = np.reshape([page is not None for page in pages], stack.table.shape)
    if is_there.all():
        yield stack
        return

    box = [slice(where.min(), where.max() + 1) for where in np.nonzero(is_there)]
    if (time := stack.letters.find("T")) >= 0 and not is_there[tuple(box)].all():
        # It may have been stopped within its last frame.
        box[time] = slice(box[time].start, max(box[time].start + 1, box[time].stop - 1))
    # OME lists the files of a set, so there a missing plane is a missing file.
    if (stack.siblings and stack.series.kind == "ome") or not is_there[tuple(box)].all():
        place = zip(stack.letters, np.argwhere(~is_there)[0].tolist(), strict=False)
        raise DataError(
            f"{path}: the plane at {', '.join(f'{axis}={at}' for axis, at in place)} is missing: "
            "put all the files of this data set in one folder, under their own names"
        )
    table = stack.table[tuple(box)]
    kept = [letter for letter, size in zip(stack.letters, table.shape, strict=False) if size > 1]
    yield stack._replace(
        letters="".join(kept) + stack.letters[table.ndim :],
        table=table.squeeze(),
        note=f"some planes are missing, so only {table.size} of its {is_there.size} were read",
    )
