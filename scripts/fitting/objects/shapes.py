"""Where the objects of a generated scene lie, and what shapes they have."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fitting.chance import Shape, log_uniform

FAR = 2.0  # the `reach` of a pixel that is near no object
_FORMS = {"disc": 0.3, "oval": 0.2, "blob": 0.24, "seed": 0.1, "rod": 0.06, "polygon": 0.1}
_ASPECTS = {"oval": (1.1, 2.0), "blob": (1, 1.5), "seed": (1.5, 3.4), "rod": (2, 4.2)}
_MOST_TRIES = 700


class Arrangement(NamedTuple):
    """For each pixel, the object that it is in or near, and where it lies on that object."""

    owner: np.ndarray  # from 1; 0 where none is near
    reach: np.ndarray  # 0 at the owner's centre, and 1 on its outline
    offset: np.ndarray  # (2, height, width): from the owner's centre, in its radii
    radii: np.ndarray  # of each owner, in pixels

    @property
    def truth(self) -> np.ndarray:
        return np.where(self.reach < 1, self.owner, 0)

    @property
    def depth(self) -> np.ndarray:
        """About how many pixels inside its owner's outline each pixel is."""
        return (1 - self.reach) * self.radii[self.owner]

    @property
    def cover(self) -> np.ndarray:
        """The share of each pixel that an object covers."""
        return (self.depth + 0.5).clip(0, 1)


def arrange(
    shape: Shape, diameter: float, rng: Generator, form: str = "", packing: str = "loose"
) -> Arrangement:
    """Objects of one form.

    `packing` is "loose", for any spacing; "tight", for as many as can touch; or a "heap".
    """
    form = form or rng.choice(list(_FORMS), p=list(_FORMS.values()))
    aspect = rng.uniform(*_ASPECTS.get(form, (1, 1)))
    crowding = log_uniform(rng, 0.04, 2.5) if packing == "loose" else rng.uniform(4, 9)
    count = int(np.clip(crowding * np.prod(shape) / diameter**2, 1, _MOST_TRIES))
    variety = rng.choice([0, 0.08, 0.15, 0.25, 0.4, 0.8], p=[0.12, 0.2, 0.24, 0.19, 0.12, 0.13])
    in_rows = rng.random() < {"loose": 0.12, "tight": 0.55, "heap": 0}[packing]
    variety = variety / 8 if in_rows else variety
    radii = diameter / 2 * np.exp(rng.normal(0, variety, count))
    radii = np.sort(radii.clip(max(2.3, diameter / 10), min(3 * diameter, shape[0] / 4)))[::-1]
    clumping = rng.choice([0, 0.3, 0.6, 0.9])
    nearest = {  # how near two centres may be, in summed radii
        "loose": rng.choice([1.25, 1.05, 1, 0.97, 0.9, 0.8]),
        "tight": rng.uniform(0.86, 1.03),
        "heap": rng.uniform(0.72, 0.9),
    }[packing]
    is_stacked = packing == "heap" or rng.random() < 0.4  # or else they are pressed together
    rows = np.zeros((0, 2))
    if in_rows:
        gap = 1 if packing == "tight" else rng.choice([1, 1.3, 2])
        rows = _in_rows(shape, diameter * nearest * gap * aspect**0.5, rng)
        radii = np.resize(rng.permutation(radii), len(rows))

    placed = Arrangement(
        np.zeros(shape, np.int32),
        np.full(shape, FAR, np.float32),
        np.zeros((2, *shape), np.float32),
        np.float32([diameter / 2, *radii]),
    )
    centres: list[tuple[np.ndarray, float]] = []
    for label, radius in enumerate(radii, 1):
        centre = rows[label - 1] if len(rows) else rng.uniform(0, shape)
        if centres and not len(rows) and rng.random() < clumping:
            other, its_radius = centres[rng.integers(len(centres))]
            angle = rng.uniform(0, 2 * np.pi)
            distance = (radius + its_radius) * nearest * aspect ** rng.uniform(-0.5, 0.4)
            centre = other + distance * np.array([np.sin(angle), np.cos(angle)])
        margin = FAR * radius * aspect**0.4
        starts, stops = (np.int32(centre + side * margin).clip(0, shape) for side in (-1, 1))
        box = tuple(map(slice, starts, stops))
        offset = np.float32((np.mgrid[box] - centre[:, None, None]) / radius)
        reach, before = _reach(offset, form, aspect, rng), placed.reach[box]
        is_shared = np.maximum(reach, before) < max(2 * nearest - 1.08, 1)
        if (
            not (reach < 1).any()
            or (np.minimum(reach, before)[is_shared] < 2 * nearest - 1.08).any()
        ):
            continue
        wins = (reach < before) | (is_stacked & (reach < 1))
        placed.owner[box][wins], placed.reach[box][wins] = label, reach[wins]
        placed.offset[:, *box][:, wins] = offset[:, wins]
        centres.append((centre, radius))
    return placed


def _in_rows(shape: Shape, pitch: float, rng: Generator) -> np.ndarray:
    """The centres of a square or a hexagonal grid."""
    is_hexagonal = rng.random() < 0.4
    counts = [int(side / pitch * rng.uniform(0.2, 1.3)) + 1 for side in shape]
    row, column = np.indices(counts).reshape(2, -1)
    places = np.column_stack([row * 0.866**is_hexagonal, column + row % 2 * is_hexagonal / 2])
    return (places - places.mean(0)) * pitch + np.divide(shape, 2) + rng.uniform(0, pitch, 2)


def _reach(offset: np.ndarray, form: str, aspect: float, rng: Generator) -> np.ndarray:
    """Distances from the centre that are 1 on the outline, for a shape of about a disc's area."""
    if form == "disc":
        return np.hypot(*offset)
    turn = rng.uniform(0, 2 * np.pi)
    cos, sin = float(np.cos(turn)), float(np.sin(turn))
    stretch = float(aspect ** (rng.uniform(0.7, 1.15) / 2))
    along = (offset[0] * cos + offset[1] * sin) / stretch
    across = (offset[1] * cos - offset[0] * sin) * stretch
    if form == "rod":
        return 1.07 * (along**4 + across**4) ** 0.25
    if form == "seed":
        across = across * (1 + rng.uniform(0, 0.35) * along.clip(-1, 1)) + 0.15 * along**2
    radius, angle = np.hypot(along, across), np.arctan2(across, along)
    if form == "polygon":
        sides = rng.choice([3, 4, 4, 4, 5, 6])
        sector = 2 * np.pi / sides
        area = sides * np.tan(sector / 2) / np.pi
        return radius * np.cos(angle % sector - sector / 2) * area**0.5
    if form == "blob":
        lumpiness = rng.uniform(0.05, 0.22)
        for lobes in (3, 4, 5, 7):
            wave = np.cos(lobes * angle + rng.uniform(0, 7))
            radius = radius * (1 + rng.normal(0, lumpiness) / lobes * wave)
    return radius
