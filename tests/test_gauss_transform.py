"""Gaussian sums on lattices, against sums over every pair."""

import numpy as np
import pytest

import segtrack
from segtrack.density import gauss_transform

COUNT, CHECKED = 3000, slice(None, None, 9)


@pytest.fixture
def on_lattices(monkeypatch):
    """Lattices for any tile, however small. It lists how many queries each batch answered."""
    answered, in_order = [], gauss_transform.in_order
    for name in ("_LEAST_PAIRS", "_LEAST_QUERIES", "_PAIRS_PER_NODE"):
        monkeypatch.setattr(gauss_transform, name, 0)

    def counting(batches):
        answered.extend(len(batch[0]) for batch in batches[:-1])
        return in_order(batches)

    for module in ("estimate", "local_fits"):
        monkeypatch.setattr(f"segtrack.density.{module}.in_order", counting)
    return answered


def awkward_cloud(dimensions):
    """Two blobs far apart, a block with sharp edges, a heap of one point, and a stray."""
    rng = np.random.default_rng(dimensions)
    points = rng.normal(0, 1.5, (COUNT, dimensions))
    points[:900] = rng.uniform(0, 5, (900, dimensions)) + 500
    points[900:1000], points[1000] = 3.0, -1e6
    return points


def weights_of(points, at):
    offsets = points - at[:, None]
    squares = (offsets**2).sum(2)
    return offsets, np.exp(-(squares - squares.min(1, keepdims=True)) / 2), squares.min(1)


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_a_density_and_its_derivatives(dimensions, on_lattices):
    points, masses = awkward_cloud(dimensions), np.random.default_rng(0).uniform(0, 2, COUNT)
    at = np.vstack(
        [points + 0.1, np.linspace(-25, 0, 200)[:, None].repeat(dimensions, 1)]
    )  # far out
    density = segtrack.kde(points, at, bandwidth=1, weights=masses)
    assert sum(on_lattices) > 0.9 * COUNT
    offsets, weights, nearest = weights_of(points, at[CHECKED])
    weights *= (
        masses / masses.sum() * np.exp(-nearest / 2)[:, None] / (2 * np.pi) ** (dimensions / 2)
    )
    value = weights.sum(1)
    gradient = np.einsum("qp,qpa->qa", weights, offsets)
    hessian = np.einsum("qp,qpa,qpb->qab", weights, offsets, offsets) - value[
        :, None, None
    ] * np.eye(dimensions)
    assert (abs(density.value[CHECKED] - value) <= 1e-4 * value).all()
    assert (abs(density.gradient[CHECKED] - gradient).max(1) <= 1e-3 * value).all()
    assert (abs(density.hessian[CHECKED] - hessian).max((1, 2)) <= 1e-3 * value).all()


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_a_regression(dimensions, on_lattices, monkeypatch):
    x = awkward_cloud(dimensions)
    y = 1e6 + np.sin(x[:, 0]) + np.random.default_rng(0).normal(0, 0.3, COUNT)
    fit = segtrack.regress(x, y, bandwidth=1)
    assert sum(on_lattices) > 0.7 * COUNT
    _, weights, _ = weights_of(x, x[CHECKED])
    assert fit.fitted[CHECKED] == pytest.approx(weights @ y / weights.sum(1), abs=1e-4, rel=0)
    assert np.array_equal(segtrack.regress(x, y, bandwidth=1, threads=1).corrected, fit.corrected)

    monkeypatch.setattr(gauss_transform, "_LEAST_PAIRS", np.inf)
    exact = segtrack.regress(x, y, x[CHECKED], bandwidth=1)
    for name, error in (("corrected", 1e-4), ("shift", 1e-4), ("gradient", 1e-3)):
        assert getattr(fit, name)[CHECKED] == pytest.approx(getattr(exact, name), abs=error, rel=0)


def test_inputs_with_few_levels_are_fitted_exactly(on_lattices, monkeypatch):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=COUNT), rng.integers(2, size=COUNT)])
    y = x[:, 0] ** 2 + x[:, 1] + rng.normal(0, 0.1, COUNT)
    fit = segtrack.regress(x, y, bandwidth=0.5)
    monkeypatch.setattr(gauss_transform, "_LEAST_PAIRS", np.inf)
    assert fit.gradient == pytest.approx(segtrack.regress(x, y, bandwidth=0.5).gradient)


def test_cross_validation_chooses_the_same_bandwidth(on_lattices, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, COUNT)
    y = np.sin(3 * x) + rng.normal(0, 0.3, COUNT)
    chosen = segtrack.regress(x, y, [5]).bandwidth
    assert sum(on_lattices) > 5000
    monkeypatch.setattr(gauss_transform, "_LEAST_PAIRS", np.inf)
    assert chosen == pytest.approx(segtrack.regress(x, y, [5]).bandwidth, rel=0.01)


def test_many_dimensions_and_derivatives_that_wait_to_be_read():
    rng = np.random.default_rng(0)
    points, at = rng.normal(size=(700, 22)), rng.normal(size=(75, 22))
    density = segtrack.kde(points, at, bandwidth=1)
    assert not {"gradient", "hessian"} & set(vars(density))
    offsets, weights, nearest = weights_of(points, at)
    weights *= np.exp(-nearest / 2)[:, None] / (2 * np.pi) ** 11 / len(points)
    assert density.value == pytest.approx(weights.sum(1), rel=1e-9, abs=0)
    assert density.gradient == pytest.approx(
        np.einsum("qp,qpa->qa", weights, offsets), rel=1e-6, abs=0
    )
