"""Refit the models of `segtrack.detect`, and write them into the package.

    uv run --group fitting python scripts/fit_objects.py DATA

DATA holds `cells/dsb/train`, as docs/performance.md lays it out. Everything else is generated. It
takes about an hour on two cores, and 5 GB of memory.
"""

from pathlib import Path

import click
import cv2
from fitting.objects.centre_network import fit_centre_network
from fitting.objects.pictures import all_kinds
from fitting.objects.score_model import fit_score_model
from fitting.objects.size_network import fit_size_network

NETWORKS = {"sizes": fit_size_network, "centres": fit_centre_network}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--only", type=click.Choice([*NETWORKS, "score"]), help="Refit only this, and the score."
)
def main(data: Path, seed: int, only: str | None) -> None:
    cv2.setNumThreads(1)
    if networks := [fit for name, fit in NETWORKS.items() if only in (name, None)]:
        kinds = all_kinds(data, seed)
        for fit in networks:
            fit(kinds, seed)
    fit_score_model(data, seed)  # it depends on both


if __name__ == "__main__":
    main()
