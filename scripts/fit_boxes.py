"""Refit the network that corrects a tracked box, into the package.

    uv run --group fitting python scripts/fit_boxes.py DATA

DATA holds the data sets, as docs/performance.md lays them out. It needs the teachers' labels of
`fit_masks.py`, and makes them if there are none. The rest takes about half an hour on two cores,
and 16 GB of memory. Run `fit_tracker.py` afterwards.
"""

import mmap
import multiprocessing
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np
import torch
from fitting.boxes.clips import Clips
from fitting.boxes.drills import drill
from fitting.boxes.examples import EXAMPLE, Question, fill_examples
from fitting.boxes.network import BoxHead, loss_of, write_network
from fitting.boxes.practice import practise
from fitting.descent import Batch, descend
from fitting.masks.labelled import labels_option, load_labelled
from fitting.masks.pictures import Subjects
from numpy.random import Generator

from segtrack.networks import Network
from segtrack.tracking.looks import BOX_NETWORK

DRILLS = 110_000  # examples from the make-believe tracker
# The steps before which the product's own tracker practises, and the examples that each time adds.
ROUNDS, PRACTICE = (2000, 6000, 11_000, 17_000, 24_000), 36_000
STEPS, BATCH, LEARNING_RATE = 36_000, 32, 0.005
WORKERS = 2


def fill_together(rows: np.ndarray, ask_some: Callable[[], list[Question]], rng: Generator) -> None:
    """`rows` lie in shared memory, and `ask_some` draws from `rng`."""

    def fill(part: np.ndarray, seed: int) -> None:
        rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        fill_examples(part, ask_some)

    fork, parts = multiprocessing.get_context("fork"), np.array_split(rows, WORKERS)
    workers = [fork.Process(target=fill, args=[part, rng.integers(2**32)]) for part in parts]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        if worker.exitcode:
            raise click.ClickException("the examples could not be made")


def any_batch(rows: np.ndarray, rng: Generator) -> Batch:
    drawn = rng.integers(len(rows), size=4 * BATCH)
    chosen = drawn[rows["references"][drawn, 0] > 0][:BATCH]
    with_references = np.concatenate([chosen, *(chosen - rows["references"][chosen].T)])

    def column(name: str, at: np.ndarray = chosen) -> torch.Tensor:
        return torch.from_numpy(rows[name][at])

    inputs = [
        column("features", with_references).permute(0, 3, 1, 2).bfloat16(),
        column("shares", with_references)[..., None, None],
        column("hints").permute(0, 3, 1, 2).bfloat16() / 255,
    ]
    return inputs, {n: column(n) for n in ("edges", "shares", "is_there", "has_mask", "mask")}


def fit_head(clips: Clips, rng: Generator) -> BoxHead:
    """It also learns from its own mistakes (Ross, Gordon and Bagnell, "DAgger", 2011)."""
    count, filled, head = DRILLS + len(ROUNDS) * PRACTICE, DRILLS, BoxHead()
    rows = np.frombuffer(mmap.mmap(-1, count * EXAMPLE.itemsize), EXAMPLE)
    fill_together(rows[:filled], partial(drill, clips, rng), rng)

    def practise_if_due(step: int) -> None:
        nonlocal filled
        if step in ROUNDS:
            with tempfile.TemporaryDirectory() as folder:
                draft = Network(Path(folder, "draft.onnx"), BOX_NETWORK.inputs, BOX_NETWORK.outputs)
                write_network(head, draft)
                fill_together(rows[filled:][:PRACTICE], partial(practise, clips, draft, rng), rng)
            filled += PRACTICE
            head.train()

    descend(
        head, lambda: any_batch(rows[:filled], rng), loss_of, STEPS, LEARNING_RATE, practise_if_due
    )
    return head


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seed", default=0, show_default=True)
@labels_option
def main(data: Path, seed: int, labels: Path) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    labelled = load_labelled(data, labels)
    clips = Clips(data, labelled, Subjects(data, labelled, rng), rng)
    write_network(fit_head(clips, rng), BOX_NETWORK)


if __name__ == "__main__":
    main()
