"""Pictures of one object each, to practise cutting out: real, pasted together, or drawn."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from scipy import ndimage

from benchmarks.data import Sample, read_image, read_rgb, samples
from benchmarks.scoring.bsds import read_truths
from fitting import drawn_pictures, real_pictures
from fitting.chance import clouds, log_uniform
from fitting.masks.labelled import Labelled, Photo
from fitting.masks.sprites import Sprite
from fitting.masks.tones import Tone
from fitting.objects import scenes
from segtrack.drawing.regions import to_rgb
from segtrack.shapes import Outline

Subject = tuple[np.ndarray, Outline]  # 8-bit RGB, and the object in it

SHARES = {
    "true": 0.07,
    "taught": 0.39,
    "filmed": 0.05,
    "pasted": 0.16,
    "displayed": 0.08,
    "segments": 0.13,
    "nuclei": 0.03,
    "fields": 0.015,
    "drawn": 0.075,
}
DRAWN = {scenes.flat: 120, scenes.solids: 120, scenes.coins: 50, scenes.bubbles: 30}
DRAWINGS = 150
LEAST_AREA, MOST_THINGS = 60, 12
SPECK, MOST_HOLES = 0.015, 0.15  # shares of a thing's area


class Subjects:
    def __init__(self, folder: Path, labelled: Labelled, rng: Generator) -> None:
        films = labelled.true_films + labelled.taught_films
        photos = {
            "true": labelled.true,
            "taught": [
                Photo(photo.image, [tidy for tidy in map(_tidied, photo.things) if tidy])
                for photo in labelled.taught
            ],
            "filmed": [
                Photo(frame, [mask])
                for film in films
                for frame, mask in zip(film.frames, film.masks, strict=True)
                if mask is not None
            ],
            "segments": [
                _photo(read_rgb(sample.image), truth, rng, least=600)
                for sample in samples(folder / "bsds" / "train", ".mat")
                for truth in read_truths(sample.truth)[:2]
            ],
            "nuclei": _photos(real_pictures.nuclei_samples(folder), rng),
            "fields": _photos(real_pictures.field_samples(folder), rng),
            "drawn": [_photo(*make(rng), rng) for make, n in DRAWN.items() for _ in range(n)]
            + [_drawing(rng) for _ in range(DRAWINGS)],
        }
        self._rng = rng
        self._kinds = {
            name: [
                (photo.image, thing)
                for photo in some
                for thing in photo.things
                if thing.pixels.sum() >= LEAST_AREA
            ]
            for name, some in photos.items()
        }
        # A large thing has more to teach, and is what people usually cut out.
        self._chances = {}
        for name, kind in self._kinds.items():
            weights = np.array([thing.pixels.sum() ** 0.4 for _, thing in kind])
            self._chances[name] = weights / weights.sum()

    def one_of(self, name: str) -> Subject:
        kind = self._kinds[name]
        return kind[self._rng.choice(len(kind), p=self._chances[name])]

    def thing(self) -> Subject:
        return self.one_of(self._rng.choice(["true", "taught", "filmed"], p=[0.15, 0.75, 0.1]))

    def any(self) -> tuple[Subject, bool]:
        """A varied subject; and whether it is a whole thing, which one point is enough to mean."""
        name = self._rng.choice(list(SHARES), p=list(SHARES.values()))
        while True:
            made = {"pasted": self._pasted, "displayed": self._displayed}.get(name)
            subject = _varied(made() if made else self.one_of(name), self._rng)
            if subject[1].pixels.sum() >= LEAST_AREA / 4:
                return subject, name != "segments"

    def thing_or_shape(self, share_of_shapes: float) -> Subject:
        return _shape(self._rng) if self._rng.random() < share_of_shapes else self.thing()

    def _displayed(self) -> Subject:
        """One thing on a plain ground, as in a shop's photo, often with a soft shadow."""
        rng, image = self._rng, plain_ground(self._rng)
        shape = np.array(image.shape[:2])
        y, x = rng.uniform(0.35, 0.65, 2) * shape
        side = shape.min() * rng.choice([rng.uniform(0.3, 0.8), log_uniform(rng, 0.03, 0.3)])
        sprite, truth = Sprite(*self.thing_or_shape(0.45), rng), np.zeros(shape, bool)
        placing = x, y, side, rng.normal(0, 0.2)
        sprite.paste(image.copy(), truth, placing, is_wanted=True)
        if rng.random() < 0.5:
            shadow = np.roll(np.float32(truth), np.int_(rng.normal(0, 0.06 * side, 2)), (0, 1))
            shadow = cv2.blur(shadow, [int(rng.uniform(0.05, 0.25) * side) | 1] * 2)
            image = np.uint8(image * (1 - rng.uniform(0.1, 0.6) * shadow[..., None]))
        sprite.paste(image, truth, placing, is_wanted=True)
        return image, Outline.from_mask(truth)

    def _pasted(self) -> Subject:
        """A few things on another photo, often side by side or over one another."""
        rng, image = self._rng, self.thing()[0].copy()
        shape = image.shape[:2]
        side, middle = log_uniform(rng, 0.08, 0.7) * min(shape), rng.uniform(0.2, 0.8, 2) * shape
        count = rng.choice([1, 2, 3])
        wanted, truth, source = rng.integers(count), np.zeros(shape, bool), self.thing()
        whole = truth
        for number in range(count):
            source = source if rng.random() < 0.3 else self.thing_or_shape(0.22)
            y, x = middle + rng.normal(0, 0.6 * side, 2) * (number != wanted)
            placing = x, y, side * log_uniform(rng, 0.7, 1.4), rng.normal(0, 0.3)
            Sprite(*source, rng).paste(image, truth, placing, is_wanted=number == wanted)
            whole = truth.copy() if number == wanted else whole
        # What lies wholly within the thing could as well be a marking on it.
        return image, Outline.from_mask(ndimage.binary_fill_holes(truth) & whole)


def plain_ground(rng: Generator) -> np.ndarray:
    """White, grey or coloured; even, shaded or mottled."""
    shape = tuple(rng.integers(200, 420, 2))
    colour = rng.choice([np.full(3, 255), np.full(3, rng.uniform(0, 255)), rng.uniform(0, 255, 3)])
    mottle = clouds(shape, log_uniform(rng, 3, 300), rng) * rng.choice([0, rng.uniform(0, 25)])
    return np.uint8(np.clip(colour + mottle[..., None], 0, 255))


def _shape(rng: Generator) -> Subject:
    """A disc, a bar, a ring, a star or a letter; plain, mottled, spotted or in a few colours."""
    mask, form = np.zeros((200, 200), np.uint8), rng.integers(6)
    width, height = (int(side) for side in (95, rng.choice([95, rng.integers(25, 95)])))
    if form < 3:
        cv2.ellipse(mask, (100, 100), (width, height), 0, 0, 360, 1, cv2.FILLED)
        if rng.random() < 0.15:
            hole = np.int_(rng.uniform(0.3, 0.7) * np.array([width, height]))
            cv2.ellipse(mask, (100, 100), hole, 0, 0, 360, 0, cv2.FILLED)
    elif form == 3:
        mask[5:195, 100 - height : 100 + height] = 1
    elif form == 4:
        angles = np.linspace(0, 2 * np.pi, rng.integers(3, 14), endpoint=False)
        corners = np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(30, 98, (len(angles), 1))
        cv2.fillPoly(mask, [np.int32(100 + corners)], 1)
    else:
        strokes = rng.integers(15, 185, (rng.integers(3, 6), 2), np.int32)
        cv2.polylines(mask, [strokes], False, 1, int(rng.integers(10, 30)))
    parts = np.digitize(clouds(mask.shape, log_uniform(rng, 15, 200), rng), [-0.4, 0.4])
    image = rng.uniform(0, 255, (3, 3))[parts * (rng.random() < 0.35)]
    for _ in range(rng.choice([0, 1, 1, 2, 6])):  # spots, patches and labels
        centre, axes = rng.integers(50, 150, 2).tolist(), rng.integers(5, 38, 2)
        axes = axes if rng.random() < 0.5 else axes[[0, 0]]
        colour = rng.choice([rng.uniform(0, 255, 3), np.full(3, rng.choice([15, 240]))]).tolist()
        if rng.random() < 0.7:
            cv2.ellipse(image, centre, axes, rng.uniform(0, 180), 0, 360, colour, cv2.FILLED)
        else:
            cv2.rectangle(image, centre - axes, centre + axes, colour, cv2.FILLED)
    image += clouds(mask.shape, log_uniform(rng, 4, 100), rng)[..., None] * rng.choice([0, 10, 35])
    return np.uint8(image.clip(0, 255)), Outline.from_mask(mask)


def _tidied(thing: Outline) -> Outline | None:
    """Without the teacher's pinholes and specks; or None if it is ragged, as a laid table is."""
    pixels, speck = thing.pixels, SPECK * thing.pixels.sum()
    for _ in range(2):  # its parts, and then its holes
        parts, _ = ndimage.label(pixels)
        pixels = ~(pixels & (np.bincount(parts.ravel()) > speck)[parts])
    holes = ndimage.binary_fill_holes(pixels) & ~pixels
    if holes.sum() > MOST_HOLES * pixels.sum():
        return None
    return Outline.from_mask(pixels, thing.left, thing.top, thing.frame_shape)


def _photo(image: np.ndarray, labels: np.ndarray, rng: Generator, least: int = 0) -> Photo:
    """Some of the labels, but none that spans the picture, as a sky or a ground does.

    A thing takes in the labels that it encloses, which are markings on it.
    """
    things = []
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if box is not None:
            pixels = ndimage.binary_fill_holes(labels[box] == label)
            thing = Outline(box[1].start, box[0].start, pixels & (labels[box] > 0), labels.shape)
            if np.less(thing.pixels.shape, labels.shape).all() and thing.pixels.sum() >= least:
                things.append(thing)
    return Photo(to_rgb(image), [things[at] for at in rng.permutation(len(things))[:MOST_THINGS]])


def _photos(some: list[Sample], rng: Generator) -> list[Photo]:
    return [_photo(read_image(one.image), read_image(one.truth), rng) for one in some]


def _drawing(rng: Generator) -> Photo:
    example = drawn_pictures.drawing(rng)
    return _photo(example.image, example.truths[0], rng)


def _varied(subject: Subject, rng: Generator) -> Subject:
    """Another framing, angle, size and tone."""
    image, thing = subject
    shape, (x, y, width, height) = np.array(image.shape[1::-1]), thing.box
    starts, ends = np.zeros(2), shape.astype(float)
    if rng.random() < 0.6:  # a part, which may cut the thing a little
        starts = rng.uniform(0, 1, 2) * (x + 0.1 * width, y + 0.1 * height)
        ends -= rng.uniform(0, 1, 2) * (shape - (x + 0.9 * width, y + 0.9 * height))
    zoom = min(1, 420 / (ends - starts).max(), 2 ** rng.uniform(-1, 2))
    zoom = max(zoom, min(1, 90 / np.sqrt(width * height or 1)) * (rng.random() < 0.8))
    zooms = zoom * np.exp(rng.normal(0, 0.08, 2))
    size = np.maximum((ends - starts) * zooms, 8).astype(int)
    angle = rng.choice([0, rng.normal(0, 12), rng.uniform(-180, 180)], p=[0.5, 0.44, 0.06])
    turn = cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2] * zooms * (rng.choice([-1, 1]), 1)
    matrix = np.column_stack([turn, size / 2 - turn @ (starts + ends) / 2])
    image = cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    mask = thing.within((0, 0, *shape)).view(np.uint8) * np.uint8(255)
    mask = cv2.warpAffine(mask, matrix, size, borderMode=cv2.BORDER_REPLICATE) > 127
    return Tone(rng)(image), Outline.from_mask(mask)
