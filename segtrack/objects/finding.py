"""The objects in an image or in a part of it: from pixels to labels with their scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segtrack.core.votes import sum_evidence
from segtrack.objects.clustering import cluster_votes
from segtrack.objects.contrast import Contrast
from segtrack.objects.fields import predict_fields
from segtrack.objects.grid import WorkingGrid
from segtrack.objects.score import describe_objects, load_score_model
from segtrack.objects.selection import Voxel
from segtrack.segmentation.pixels import Pixels


class Plan(NamedTuple):
    """What is settled once for a whole image."""

    contrast: Contrast
    diameter: float
    grid: WorkingGrid
    threads: int | None
    excluded: Sequence[Voxel]

    @property
    def black(self) -> np.ndarray:
        """What `measure` takes from each band's values, to keep their sums exact."""
        return self.contrast.ground


def find_candidates(pixels: Pixels, plan: Plan) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Labels, (depth, height, width), and the score's inputs for each from 1.

    A label may have no pixels, if it lies past the image's edge or under its mask.
    """
    fields = predict_fields(plan.grid.resample(plan.contrast.planes(pixels)))
    found, count = cluster_votes(fields, plan.threads)
    labels = plan.grid.labels_in_image(found, fields.odds, pixels.data.shape[:3])
    if pixels.valid is not None:
        labels *= pixels.valid
    shown = np.bincount(labels[labels > 0], minlength=count + 1) * plan.grid.zooms.prod()
    evidence = sum_evidence(found, count, *fields)
    borders = np.zeros(count + 1)
    for axis in range(0 if plan.grid.is_volume else 1, 3):
        borders[labels.take([0, -1], axis)] += 1
    return labels, describe_objects(evidence[1:], shown[1:], borders[1:], plan.grid.is_volume)


def find_objects(pixels: Pixels, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """As `find_candidates`, with scores in place of their inputs."""
    labels, inputs = find_candidates(pixels, plan)
    return labels, load_score_model().chances(inputs)
