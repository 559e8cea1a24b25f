"""A clip's frames in the form that tracking and motion detection take."""

import numpy as np

from segtrack.io.description import Description
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.regions import in_memory
from segtrack.tracking.bands import BandMixer


def needs_mixing(bands: int, description: Description) -> bool:
    """Whether it is anything but grey, three channels, or a bare array's RGBA."""
    return not (bands in (1, 3) or (bands == 4 and not description.bands))


class ThreeChannels:
    """Gives each frame of one clip as grey or three channels, with no band left out."""

    def __init__(self) -> None:
        self._mixer: BandMixer | None = None

    def __call__(self, frame: Frame) -> np.ndarray:
        image = in_memory(frame.image)
        bands = image.shape[2] if image.ndim == 3 else 1
        if not needs_mixing(bands, frame.description):
            return image[..., ::-1] if frame.description.color == "bgr" else image
        self._mixer = self._mixer or BandMixer(image)
        return self._mixer(image)
