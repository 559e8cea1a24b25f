"""Find and read the data sets. docs/performance.md gives their layout and sources."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
import tifffile
from skimage.measure import label

import segtrack
from benchmarks.errors import CannotMeasure

ROOT = Path(__file__).resolve().parents[1]
BUNDLED_PHOTO = ROOT / "data" / "coffee.png"
BUNDLED_CLIP = ROOT / "data" / "box.mp4"
PIPELINES = ROOT / "data" / "pipelines"


class Sample(NamedTuple):
    """An image's file, and that of its ground truth."""

    image: Path
    truth: Path


@dataclass(frozen=True, eq=False)
class Clip:
    """A video of one object, with its rate in frames a second.

    Attributes:
        boxes: The true zero-based (x, y, width, height) in each frame.
        is_held_out: Whether the fitting scripts leave it alone. Every second clip of a set is.
    """

    name: str
    path: Path
    rate: float
    boxes: np.ndarray
    is_held_out: bool

    def frames(self) -> list[np.ndarray]:
        """Decode the whole clip to RGB."""
        return [frame.image for frame in segtrack.run(self.path)]

    @property
    def intervals(self) -> np.ndarray:
        """The seconds from each frame to the next."""
        return np.full(len(self.boxes) - 1, 1 / self.rate)

    def masks(self) -> list[np.ndarray]:
        """Read the true mask of each frame, for a clip of `mask_clips`."""
        return _read_masks(self.path)


def find(folder: Path, pattern: str) -> list[Path]:
    """Return the files that match, in order. There must be some."""
    paths = sorted(folder.glob(pattern))
    if not paths:
        raise CannotMeasure(f"there is no {folder / pattern}")
    return paths


def read_image(path: Path) -> np.ndarray:
    """Read an image or a label image at its own depth, as grey or RGB."""
    if path.suffix == ".tif":
        return tifffile.imread(path)
    image = cv2.imread(str(path), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.ndim == 3 else image


def read_rgb(path: Path) -> np.ndarray:
    """Read a photo as 8-bit RGB, even if it is grey."""
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def read_mask(path: Path) -> np.ndarray:
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 0


def box_of(mask: np.ndarray) -> tuple[int, int, int, int]:
    return cv2.boundingRect(mask.astype(np.uint8))


def samples(folder: Path, truth_suffix: str = ".png") -> list[Sample]:
    """Pair each file of `images` with its namesake in `truth`."""
    return [
        Sample(image, find(folder, f"truth/{image.stem}{truth_suffix}")[0])
        for image in find(folder, "images/*")
    ]


def photos(data: Path) -> list[Sample]:
    return samples(data / "bsds" / "val", ".mat")


def frame_rate(video: Path) -> float:
    with av.open(str(video)) as container:
        return float(container.streams.video[0].average_rate)


def tracking_clips(data: Path) -> list[Clip]:
    return _clips_with_boxes(data / "tracking")


def ball_clips(data: Path) -> list[Clip]:
    return _clips_with_boxes(data / "balls")


def mask_clips(data: Path) -> list[Clip]:
    """The clips that have masks. Each box is its mask's, and all zeros where that is empty."""
    clips = []
    for number, path in enumerate(find(data / "masks", "*.mp4")):
        boxes = np.array([box_of(mask) for mask in _read_masks(path)], float)
        clips.append(Clip(path.stem, path, frame_rate(path), boxes, number % 2 == 1))
    return clips


def _clips_with_boxes(folder: Path) -> list[Clip]:
    clips = []
    for number, path in enumerate(find(folder, "*.mp4")):
        boxes = np.loadtxt(path.with_suffix(".txt"), delimiter=",", ndmin=2)
        clips.append(Clip(path.stem, path, frame_rate(path), boxes, number % 2 == 1))
    return clips


def _read_masks(video: Path) -> list[np.ndarray]:
    return [read_mask(path) for path in find(video.with_suffix(""), "*.png")]


def widened(image: np.ndarray, truth: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """A larger field of view, by mirroring. What touches its own mirror image is one thing."""
    gaps = [(0, max(side - size, 0)) for size in truth.shape]
    image = np.pad(image, gaps + [(0, 0)] * (image.ndim - 2), "symmetric")
    return image, label(np.pad(truth, gaps, "symmetric"), connectivity=1)
