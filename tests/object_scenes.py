"""Scenes of countable things, drawn in other ways than those that the detector was fitted on."""

import cv2
import numpy as np


def scattered(diameter, count=12, seed=0, aspect=1.0):
    """Labels of ellipses that do not touch, one in each cell of a grid."""
    rng, columns = np.random.default_rng(seed), int(np.ceil(count**0.5))
    pitch = int(diameter * aspect**0.5 * 1.7) + 8
    truth = np.zeros((-(-count // columns) * pitch, columns * pitch), np.int32)
    for label in range(count):
        centre = (np.array(divmod(label, columns))[::-1] + rng.uniform(0.4, 0.6, 2)) * pitch
        sides = diameter * rng.uniform(0.9, 1.1) * np.array([aspect**0.5, aspect**-0.5])
        cv2.ellipse(truth, (centre, sides, rng.uniform(0, 180)), label + 1, -1)
    return truth


def pictured(truth, ground=30, objects=160, noise=6, seed=0):
    image = cv2.GaussianBlur(np.where(truth > 0, objects, ground).astype(float), (0, 0), 0.8)
    image += np.random.default_rng(seed).normal(0, noise, truth.shape)
    return np.uint8(image.clip(0, 255))


def touching(radius=25, rows=2, columns=3):
    """Labels of discs, each of which overlaps its neighbours a little."""
    pitch = 1.9 * radius
    y, x = np.indices((int(pitch * (rows + 1)), int(pitch * (columns + 1))))
    distances = [
        np.hypot(y - pitch * (1 + row), x - pitch * (1 + column))
        for row, column in np.ndindex(rows, columns)
    ]
    return np.where(np.min(distances, 0) < radius, np.argmin(distances, 0) + 1, 0)


def balls(spacing=(1, 1, 1), radius=8):
    """Labels of eight balls, in pairs that touch along z."""
    shape = np.ceil(np.divide((6 * radius, 7 * radius, 7 * radius), spacing)).astype(int)
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing / radius
    centres = [(z, y, x) for z in (2, 3.95) for y in (2, 5) for x in (2, 5)]
    distances = [np.linalg.norm(places - centre, axis=-1) for centre in centres]
    return np.where(np.min(distances, 0) < 1, np.argmin(distances, 0) + 1, 0)


def overlaps(labels, truth):
    """Each true object's best IoU."""
    joint = np.zeros((truth.max() + 1, labels.max() + 2))
    np.add.at(joint, (truth, labels), 1)
    union = joint.sum(1, keepdims=True) + joint.sum(0) - joint
    return (joint / union.clip(1))[1:, 1:].max(1)
