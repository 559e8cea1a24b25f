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
from segtrack.errors import DataError, UsageError
from segtrack.io.arrays import Arranged, Key, is_arranged, squeezed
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
        seek: Likewise, from about so many seconds in. It can miss, so `seeking` checks it.
        name: What the file calls this series, if anything.
        rate: Frames a second, if the stream's times are fit for playback.
        parts: The files that a folder or a virtual raster is made of.
        siblings: The other files of its data set, each of which would open this same series.
        notes: What the reader had to put up with, for the summary.
        is_live: Whether its frames come as they are taken, so that none may be waited for.
    """

    path: Path
    description: Description
    array: Any = None
    stream: Callable[[], Stream] | None = None
    seek: Callable[[float], Stream] | None = field(default=None, kw_only=True)
    name: str = ""
    rate: float | None = None
    handles: Handles | None = None
    parts: frozenset[Path] = frozenset()
    siblings: frozenset[Path] = frozenset()
    notes: list[str] = field(default_factory=list)
    is_live: bool = False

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
        if channel_axis in (None, "none") and self._can_stack_bands:
            flat = replace(stored, bands=(), has_channel_pages=False)
            return replace(self, description=flat)._rearranged(stored.axes.replace("C", "Z"))
        if self.is_clip or "C" in stored.axes or stored.colours:  # the file has had its say
            channel_axis = "auto"
        source = (
            self._squeezed() if "X" in stored.axes and not isinstance(channel_axis, int) else self
        )
        return replace(source, description=source.description.named(channel_axis))

    @property
    def _can_stack_bands(self) -> bool:
        """Programs often tag a plain stack's pages as channels, or three of them as RGB."""
        stored = self.description
        is_flat = stored.axes in ("YXC", "TYXC") and stored.band_count > 1
        return is_flat and self.array is not None and not stored.colours

    def as_clip(self) -> "Source":
        """Read a stack as a clip of flat frames."""
        source = self._squeezed()
        named = source.description.named(is_clip=True)
        if "Z" in named.axes or UNNAMED in named.axes:
            raise DataError(
                f"{self.path}: each frame is a volume (axes {named.axes}, shape {named.shape}), "
                "and only flat frames can be tracked: save one slice, or a projection along Z"
            )
        source = replace(source, description=named)
        return source if self.array is None else source._rearranged(named.axes)

    def _rearranged(self, axes: str) -> "Source":
        """With these names for its axes, and then in the usual order."""
        if is_arranged(axes):
            return replace(self, description=replace(self.description, axes=axes))
        array = Arranged(self.array, axes)
        description = replace(self.description, axes=array.axes, shape=array.shape)
        return replace(self, array=array, description=description)

    def _squeezed(self) -> "Source":
        """Without the unnamed axes of length 1, which only a user's `channel_axis` would count."""
        if self.array is None:
            return self
        array, axes = squeezed(self.array, self.description.axes, UNNAMED)
        description = replace(self.description, axes=axes, shape=array.shape)
        return replace(self, array=array, description=description)

    def frames(self, bands: Sequence[int] | None = None, lazy: bool = False) -> Stream:
        """Yield each frame's time, and a call that gives its `Picture`.

        `bands` count from 1. A still is left in its file if it is large, or if `lazy` asks.
        """
        stored = self.description.without("T")
        if bands is not None:
            # To ask for bands is to say that there are some; the shortest axis, if it is last.
            if stored.axes.endswith(UNNAMED) and stored.shape[-1] > min(stored.shape):
                raise UsageError(
                    f"{self.path}: shape {stored.shape} is ambiguous: say which axis holds the "
                    "bands, with channel_axis (--channel-axis)"
                )
            stored = stored.with_bands_known()
        decoder = Decoder(self.path, stored, bands)

        def decode(load: Callable[[], Any]) -> Picture:
            return Picture(decoder.read(load()), decoder.description)

        if self.stream is not None:
            for time, load in self.stream():
                yield time, partial(decode, load)
        elif self.is_clip:
            times = self.description.times
            times = np.arange(self.description.shape[0]) if times is None else times
            for index in np.argsort(times, kind="stable").tolist():  # some files start at the end
                yield float(times[index]), partial(decode, partial(_Frame, self.array, index))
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
