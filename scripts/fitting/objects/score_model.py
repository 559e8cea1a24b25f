"""Fit the score: run the detector on known scenes, and learn which of its objects were true."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
from sklearn.neural_network import MLPClassifier

from fitting.chance import log_uniform
from fitting.objects.pictures import GENERATED, real_nuclei
from fitting.objects.scenes import Scene
from segtrack.objects import score
from segtrack.objects.finding import find_candidates
from segtrack.objects.selection import Request
from segtrack.options.objects import DetectOptions
from segtrack.segmentation.pixels import read_layout, read_pixels
from segtrack.tiles.detection import InMemory, make_plan

HIDDEN_UNITS = 16
SHARE_GENERATED = 0.3  # of as many as the networks were fitted on; these are new ones
MOST_PER_SCENE = 80  # so that a few crowded scenes do not outweigh the rest

Judged = tuple[dict[str, np.ndarray], np.ndarray]  # the inputs, and whether each object is true


def judge(scene: Scene) -> Judged:
    cv2.setNumThreads(1)
    image, truth = scene
    options = DetectOptions(channel_axis=-1 if image.ndim > truth.ndim else None)
    layout = read_layout(image.shape, image.dtype, options.reading)
    plan = make_plan(InMemory(image, None, layout), layout, Request(options))
    labels, inputs = find_candidates(read_pixels(image, None, layout), plan)
    ours, theirs = labels.ravel(), truth.ravel()
    areas = np.bincount(ours, minlength=len(inputs["radius"]) + 1)
    pairs, shared = np.unique(
        np.stack([ours, theirs])[:, (ours > 0) & (theirs > 0)], axis=1, return_counts=True
    )
    union = areas[pairs[0]] + np.bincount(theirs)[pairs[1]] - shared
    is_true = np.isin(np.arange(1, len(areas)), pairs[0, 2 * shared > union])
    shown = np.random.default_rng(0).permutation(np.flatnonzero(areas[1:]))[:MOST_PER_SCENE]
    return {name: values[shown] for name, values in inputs.items()}, is_true[shown]


def _judge_generated(seed: tuple[int, int, int, int]) -> Judged:
    return judge(list(GENERATED)[seed[1]](np.random.default_rng(seed)))


def _disguised(scene: Scene, rng: np.random.Generator) -> Scene:
    """The networks know the real pictures too well, so these are resampled and made noisy."""
    (image, truth), zoom = scene, log_uniform(rng, 0.6, 1.3)
    image = cv2.resize(np.float32(image), None, None, zoom, zoom, cv2.INTER_AREA)
    truth = cv2.resize(np.uint16(truth), image.shape[1::-1], None, 0, 0, cv2.INTER_NEAREST_EXACT)
    return image + rng.normal(0, rng.uniform(0, 0.2) * image.std(), image.shape), truth


def fit_score_model(data: Path, seed: int) -> None:
    """Fit it to the networks that are in the package, and write it there."""
    rng = np.random.default_rng(seed)
    real = [scene for kind in real_nuclei(data).values() for scene in kind]
    real += [_disguised(scene, rng) for scene in real]
    seeds = [
        (seed, number, one, 1)
        for number, (count, _) in enumerate(GENERATED.values())
        for one in range(round(SHARE_GENERATED * count))
    ]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        judged = [*pool.map(judge, real, chunksize=10)]
        judged += pool.map(_judge_generated, seeds, chunksize=10)
    inputs = np.vstack([np.column_stack([*one.values()]) for one, _ in judged])
    is_true = np.concatenate([flags for _, flags in judged])

    mean, deviation = inputs.mean(0), inputs.std(0)
    fitted = MLPClassifier(
        HIDDEN_UNITS, "tanh", solver="lbfgs", alpha=3, max_iter=500, random_state=seed
    )
    fitted.fit((inputs - mean) / deviation, is_true)
    print(f"score: {len(is_true)} objects, {is_true.mean():.0%} true, loss {fitted.loss_:.4f}")
    (first, last), (first_biases, last_bias) = fitted.coefs_, fitted.intercepts_
    model = score.ScoreModel(
        np.array(list(judged[0][0])),
        first / deviation[:, None],
        first_biases - (mean / deviation) @ first,
        last[:, 0],
        last_bias,
    )
    np.savez(score.SHIPPED, **model._asdict())
