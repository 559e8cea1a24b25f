"""Finding what moves before a fixed camera, as what differs from a model of the background."""

from collections.abc import Sequence

import cv2
import numpy as np

from segtrack.core.background import contrasts, learn_background
from segtrack.drawing.regions import display_range, to_rgb
from segtrack.tracking.blobs import Blob, blobs_of, label_objects, patches_of

_DEVIATIONS, _LEAST_DEVIATION = 4.0, 3.5  # the latter is in levels
_MEMORY, _COVERED_MEMORY = 50, 1500  # frames; a thing that stands still fades by the second
_SAMPLES = 15  # of the first frames, from which the background is made
_GAP = 0.008  # of the frame's height: parts this close are one object
_GHOST = 1.5  # a ghost's outline is this much sharper in the background than in the frame
_MAD_TO_DEVIATION = 1.48
_SPECK = 0.2  # of the usual size
_BODY = 0.65  # of it: a blob that is too small for two such bodies is not parted
_MOST_NOISE, _MOST_BLUR = 10, 7  # levels, and pixels
_UNCAST = 0.8  # a patch with this share dimmed has nothing in it that could cast a shadow
_SHOWING = 0.6  # the correlation with the ground from which that shows through
_SIZE_RATE = 0.01
_SQUARE = np.ones((3, 3), np.uint8)


class MotionDetector:
    """Labels what moves in each frame. It starts from as many of the first frames as there are."""

    def __init__(self, first: Sequence[np.ndarray]) -> None:
        self._limits, self._blur = _levels_of(first[0])
        step = -(-len(first) // _SAMPLES)
        pictures = [self._picture(image) for image in first[::step]]
        # The shadow test compares colours; in grey it would take every darker object for a shadow.
        self._has_shadows = bool(np.ptp(pictures[0][::16, ::16], axis=2).mean() > 2)
        self._mean = _median(pictures).astype(np.float32)
        away = [abs(one[::16, ::16] - self._mean[::16, ::16]) for one in pictures]
        noise = max(_MAD_TO_DEVIATION * float(np.median(away)), _LEAST_DEVIATION)
        self._variance = np.full(self._mean.shape[:2], noise**2, np.float32)
        self._frames = len(pictures)
        gap = 2 * round(_GAP * len(self._mean)) + 1
        self._closing = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (gap // 2 | 1, gap))
        self._sizes = np.zeros(2)  # running sums of the blobs' sizes and of their squares
        for picture in pictures[1:] * 2:
            self._find(picture)

    @property
    def least_size(self) -> float:
        """In pixels. Smaller things are specks beside those that most moving pixels belong to."""
        return _SPECK * self._usual_size

    @property
    def _usual_size(self) -> float:
        return float(self._sizes[1] / (self._sizes[0] or 1))

    def label(self, image: np.ndarray) -> np.ndarray:
        return label_objects(self._find(self._picture(image)), self._variance.shape)

    def _picture(self, image: np.ndarray) -> np.ndarray:
        picture = to_rgb(np.asarray(image), self._limits)
        return cv2.blur(picture, (self._blur,) * 2) if self._blur > 1 else picture

    def _find(self, picture: np.ndarray) -> list[Blob]:
        model, gain = (self._mean, self._variance), self._gain(picture)
        contrast, shade = contrasts(picture, gain, *model, _DEVIATIONS)
        moving = cv2.morphologyEx((contrast > 0).view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
        if self._has_shadows:
            for blob in patches_of(moving):
                if _has_shadow(blob, shade, picture, self._mean):
                    moving[blob.window] &= ~(shade[blob.window] & blob.pixels)
            moving = cv2.morphologyEx(moving, cv2.MORPH_OPEN, _SQUARE)
        moving = cv2.morphologyEx(moving, cv2.MORPH_CLOSE, self._closing)
        blobs = []
        for blob in blobs_of(moving, contrast, _BODY * self._usual_size):
            seen, ground = gain * picture[blob.window].astype(np.float32), self._mean[blob.window]
            if _sharpness(ground, blob.pixels) > _GHOST * _sharpness(seen, blob.pixels):
                # What was there has left, so this is the ground that it hid.
                cv2.copyTo(seen, cv2.dilate(blob.pixels, _SQUARE, iterations=2), ground)
            else:
                blobs.append(blob)
        sizes = np.array([cv2.countNonZero(blob.pixels) for blob in blobs], float)
        self._sizes += _SIZE_RATE * ((sizes.sum(), sizes @ sizes) - self._sizes)
        self._frames = min(self._frames + 1, _MEMORY)
        rates, covered = (
            (1 / self._frames, 1 / _COVERED_MEMORY),
            cv2.dilate(moving, _SQUARE, iterations=2),
        )
        learn_background(picture, gain, covered, rates, _LEAST_DEVIATION**2, *model)
        return blobs

    def _gain(self, picture: np.ndarray) -> float:
        """What undoes a change of exposure."""
        return float(np.median((self._mean[::24, ::24] + 1) / (picture[::24, ::24] + 1.0)))


def _levels_of(image: np.ndarray) -> tuple[tuple[float, float], int]:
    """Black and white, and the side of the blur that makes the noise small."""
    low, high = display_range(image)
    part = to_rgb(np.asarray(image), (low, high))[:: -(-len(image) // 64)].astype(float)
    bends = np.diff(part, 2, axis=1)  # which have six times the noise's variance
    noise = _MAD_TO_DEVIATION * float(np.median(abs(bends))) / 6**0.5 if bends.size else 0.0
    # A deep picture of bare ground is stretched over its noise, and would clip whatever came.
    spare = 0 if image.dtype == np.uint8 else (high - low) * max(noise / _MOST_NOISE - 1, 0) / 2
    noise *= (high - low) / (high - low + 2 * spare)
    return (low - spare, high + spare), min(round(noise / _LEAST_DEVIATION / 1.5) | 1, _MOST_BLUR)


def _has_shadow(blob: Blob, shade: np.ndarray, picture: np.ndarray, ground: np.ndarray) -> bool:
    """Whether its dimmed pixels are one, or else a thing of the ground's hue.

    A shadow lies beside what casts it, or at least lets the ground's pattern show through.
    """
    dimmed = shade[blob.window] & blob.pixels
    if cv2.countNonZero(dimmed) < _UNCAST * cv2.countNonZero(blob.pixels):
        return True
    inner = cv2.erode(dimmed, _SQUARE, iterations=2) > 0
    seen, usual = (one[blob.window][inner].mean(1) for one in (picture, ground))
    if len(seen) < 2 or not (seen.std() and usual.std()):
        return False
    return bool(np.corrcoef(seen, usual)[0, 1] > _SHOWING)


def _median(pictures: list[np.ndarray]) -> np.ndarray:
    """Each pixel's, by sorting whole pictures: many times quicker than NumPy's, pixel by pixel."""
    ordered = list(pictures)
    for turn in range(len(ordered)):
        for at in range(turn % 2, len(ordered) - 1, 2):
            pair = ordered[at : at + 2]
            ordered[at : at + 2] = np.minimum(*pair), np.maximum(*pair)
    return ordered[len(ordered) // 2]


def _sharpness(picture: np.ndarray, pixels: np.ndarray) -> float:
    """The mean contrast across the outline of some pixels."""
    outline = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, _SQUARE)
    return sum(
        cv2.mean(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, _SQUARE, iterations=2), outline)
    )
