"""The real photos and clips to fit on, with true masks where there are any, and else a teacher's.

Of the benchmarks' cut-outs and clips, only those that are not held out are used.
"""

import pickle
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from benchmarks import data
from benchmarks.scoring.objects import mask_iou
from fitting.masks.teachers import Teachers
from segtrack.shapes import Outline

STILLS = 3  # frames of each clip, which also serve as photos
FRAMES, STEP = 48, 3  # how many frames of a clip with boxes alone are labelled, and how far apart
SAME = 0.5  # the overlap from which a teacher's mask is of a thing that has a true one

labels_option = click.option(
    "--labels",
    default="out/mask_labels.pickle",
    show_default=True,
    type=Path,
    help="Where the teachers' labels are kept from run to run.",
)


class Photo(NamedTuple):
    image: np.ndarray  # 8-bit RGB
    things: list[Outline]


class Film(NamedTuple):
    frames: list[np.ndarray]
    masks: list[Outline | None]  # None where it is not known
    step: int  # frames of the clip from one of these to the next


class Labelled(NamedTuple):
    true: list[Photo]  # one thing in each
    taught: list[Photo]
    true_films: list[Film]
    taught_films: list[Film]


def load_labelled(folder: Path, cache: Path) -> Labelled:
    """Labelling takes about ten minutes, so its result is kept in the file `cache`."""
    if not cache.exists():
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_bytes(pickle.dumps(_label(folder, Teachers())))
    return pickle.loads(cache.read_bytes())


def _label(folder: Path, teachers: Teachers) -> Labelled:
    found = Labelled([], [], [], [])

    def teach(image: np.ndarray, true: np.ndarray | None = None) -> None:
        masks = [m for m in teachers.things(image) if true is None or mask_iou(m, true) < SAME]
        found.taught.append(Photo(image, [Outline.from_mask(mask) for mask in masks]))

    for sample in data.samples(folder / "cutouts")[::2]:
        image, mask = data.read_rgb(sample.image), data.read_mask(sample.truth)
        found.true.append(Photo(image, [Outline.from_mask(mask)]))
        teach(image, mask)
    for path in data.find(folder / "bsds", "*/images/*"):
        teach(data.read_rgb(path))
    for clip in data.mask_clips(folder):
        if not clip.is_held_out:
            frames, masks = clip.frames(), clip.masks()
            found.true_films.append(Film(frames, [Outline.from_mask(mask) for mask in masks], 1))
            for at in np.linspace(0, len(frames) - 1, STILLS).astype(int):
                teach(frames[at], masks[at])
    for clip in data.tracking_clips(folder):
        if not clip.is_held_out:
            frames = clip.frames()
            for at in np.linspace(0, len(frames) - 1, STILLS).astype(int):
                teach(frames[at])
            frames, boxes = frames[::STEP][:FRAMES], clip.boxes[::STEP][:FRAMES]
            masks = [_from_box(*pair, teachers) for pair in zip(frames, boxes, strict=True)]
            found.taught_films.append(Film(frames, masks, STEP))
    return found


def _from_box(frame: np.ndarray, box: np.ndarray, teachers: Teachers) -> Outline | None:
    """SAM is shown only the box's surroundings, so that a small target is large enough."""
    if not box[2:].min() > 0:
        return None
    margin = box[2:].max()
    left, top = np.maximum(box[:2] - margin, 0).astype(int)
    right, bottom = (box[:2] + box[2:] + margin).astype(int)
    (mask,) = teachers.masks(frame[top:bottom, left:right], [box - (left, top, 0, 0)])
    return None if mask is None else Outline.from_mask(mask, int(left), int(top), frame.shape[:2])
