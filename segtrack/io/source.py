"""An opened source: one image, volume or clip, with its description and a way to its pixels."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segtrack import defaults
from segtrack.axes import UNNAMED
from segtrack.errors import DataError
from segtrack.io.arrays import Arranged, Key
from segtrack.io.description import Description
from segtrack.io.files import Handles
from segtrack.io.windows import Decoder, Windows, hide


class Picture(NamedTuple):
    """One frame. `image` is a NumPy array, masked where the file hides pixels, or `Windows`."""

    image: Any
    description: Description

    def select(self, bands: Sequence[int] | None, name: object) -> "Picture":
        """Some of its bands, counted from 1. `name` is what an error calls it."""
        decoder = Decoder(name, self.description.with_bands_known(), bands)
        image = decoder.read(self.image)
        if np.ma.is_masked(self.image):
            image = hide(image, decoder.read(np.ma.getmaskarray(self.image)))
        return Picture(image, decoder.description)


# Each frame's time in seconds, and a call that loads it; so skipping a frame is cheap.
Stream = Iterator[tuple[float, Callable[[], Any]]]


@dataclass(frozen=True, eq=False)
class Source:
    """One series of a file. A reader gives it either `array` or `stream`.

    Attributes:
        array: The stored samples, which can be read in any order; see `arrays.Key`.
        stream: Starts from the first frame and gives each one's stored samples, in order.
        rate: Frames a second, if the stream's times are fit for playback.
        parts: The files that a folder or a virtual raster is made of.
        siblings: The other files of its data set, each of which would open this same series.
        notes: What the reader had to put up with, for the summary.
    """

    path: Path
    description: Description
    array: Any = None
    stream: Callable[[], Stream] | None = None
    rate: float | None = None
    handles: Handles | None = None
    parts: frozenset[Path] = frozenset()
    siblings: frozenset[Path] = frozenset()
    notes: list[str] = field(default_factory=list)

    @property
    def is_clip(self) -> bool:
        return "T" in self.description.axes

    @property
    def is_timed(self) -> bool:
        """Whether its times are seconds. If not, they count frames."""
        return self.rate is not None or self.description.times is not None

    @property
    def count(self) -> int | None:
        """How many frames it has. For a video this is only a hint."""
        return self.description.sizes.get("T", 1) or None

    def as_image(self, channel_axis: int | str | None = "auto") -> "Source":
        """Read a stack as a volume, unless the file calls its axis time."""
        stored = self.description
        can_choose = not (self.is_clip or "C" in stored.axes or stored.colours)
        return replace(self, description=stored.named(channel_axis if can_choose else "auto"))

    def as_clip(self) -> "Source":
        """Read a stack as a clip of flat frames."""
        named = self.description.named(is_clip=True)
        if "Z" in named.axes or UNNAMED in named.axes:
            raise DataError(
                f"{self.path}: each frame is a volume (axes {named.axes}, shape {named.shape}), "
                "and only flat frames can be tracked: save one slice, or a projection along Z"
            )
        if self.array is None:
            return replace(self, description=named)
        array = Arranged(self.array, named.axes)
        return replace(
            self, array=array, description=replace(named, axes=array.axes, shape=array.shape)
        )

    def frames(self, bands: Sequence[int] | None = None, lazy: bool = False) -> Stream:
        """Yield each frame's time, and a call that gives its `Picture`.

        `bands` count from 1. A still is left in its file if it is large, or if `lazy` asks.
        """
        stored = self.description.without("T")
        if bands is not None:
            stored = stored.with_bands_known()  # to ask for bands is to say that there are some
        decoder = Decoder(self.path, stored, bands)

        def decode(load: Callable[[], Any]) -> Picture:
            return Picture(decoder.read(load()), decoder.description)

        if self.stream is not None:
            for time, load in self.stream():
                yield time, partial(decode, load)
        elif self.is_clip:
            times = self.description.times
            for index in range(self.description.shape[0]):
                time = index if times is None else times[index]
                yield float(time), partial(decode, partial(_Frame, self.array, index))
        elif stored.orientation == 1 and (lazy or _is_large(decoder.description)):
            yield 0.0, lambda: Picture(Windows(self.array, decoder), decoder.description)
        else:
            yield 0.0, partial(decode, lambda: self.array)

    def picture(self, bands: Sequence[int] | None = None, lazy: bool = False) -> Picture:
        """The first frame, which for a still is the only one."""
        return next(self.frames(bands, lazy))[1]()

    def close(self) -> None:
        """Let go of the file until it is next read."""
        if self.handles:
            self.handles.close()


def _is_large(description: Description) -> bool:
    bands = description.band_count
    return defaults.needs_tiles(math.prod(description.shape) // max(bands, 1), bands)


@dataclass(frozen=True)
class _Frame:
    """One step along an array's first axis."""

    array: Any
    step: int

    def __getitem__(self, key: Key) -> np.ndarray:
        return self.array[(slice(self.step, self.step + 1), *key)][0]
