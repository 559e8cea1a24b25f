"""Refit the networks that cut objects out and follow their masks, into the package.

    uv run --group fitting python scripts/fit_masks.py DATA

DATA holds the data sets, as docs/performance.md lays them out. Three pretrained networks are
downloaded from Hugging Face. It takes about 40 minutes on two cores, and 10 GB of memory.
"""

from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np
import torch
from fitting.masks import cutting, following
from fitting.masks.encoder import write_encoder
from fitting.masks.labelled import labels_option, load_labelled
from fitting.masks.pictures import Subjects
from fitting.masks.voter import fit_voter

from segtrack.masks.memory import CLIP_VOTER
from segtrack.masks.prompts import CUTOUT_VOTER

CUTOUT_STEPS, CLIP_STEPS = 12_000, 10_000


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seed", default=0, show_default=True)
@click.option("--only", type=click.Choice(["cutouts", "clips"]), help="Refit only this voter.")
@labels_option
def main(data: Path, seed: int, only: str | None, labels: Path) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)  # the other core practises
    labelled = load_labelled(data, labels)
    if only != "clips":
        write_encoder([photo.image for photo in labelled.taught])
        subjects = Subjects(data, labelled, np.random.default_rng(seed))
        fit_voter(CUTOUT_VOTER, partial(cutting.practise, subjects), CUTOUT_STEPS, seed)
    if only != "cutouts":  # it starts from the other's masks
        subjects = Subjects(data, labelled, np.random.default_rng(seed))
        fit_voter(CLIP_VOTER, partial(following.practise, labelled, subjects), CLIP_STEPS, seed)


if __name__ == "__main__":
    main()
