"""A scikit-learn estimator over `segtrack.mean_shift`. It needs the sklearn extra."""

from typing import Any, Self

import numpy as np

from segtrack.density.clustering import mean_shift
from segtrack.errors import import_extra

import_extra("sklearn", "sklearn", "segtrack.sklearn")

from sklearn.base import BaseEstimator, ClusterMixin  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, validate_data  # noqa: E402


class MeanShift(ClusterMixin, BaseEstimator):
    """Stands in for `sklearn.cluster.MeanShift`, with its flat window of radius `bandwidth`.

    It differs in three ways. Points are labelled by the basin that they climb, not by the nearest
    centre. The default bandwidth is chosen for clustering, one per feature. And every point is a
    seed at little cost, so `bin_seeding` only turns on `min_bin_freq`, the least points in a
    cluster. With `seeds`, only the modes that those reach are clusters; other points take the
    nearest.

    Attributes:
        cluster_centers_, labels_, n_iter_: As in scikit-learn.
        convergence_: The `segtrack.Convergence` of all the modes found.
    """

    def __init__(
        self,
        *,
        bandwidth: Any = None,
        seeds: Any = None,
        bin_seeding: bool = False,
        min_bin_freq: int = 1,
        cluster_all: bool = True,
        n_jobs: int | None = None,
        max_iter: int = 300,
    ) -> None:
        self.bandwidth = bandwidth
        self.seeds = seeds
        self.bin_seeding = bin_seeding
        self.min_bin_freq = min_bin_freq
        self.cluster_all = cluster_all
        self.n_jobs = n_jobs
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X)
        result = self._clustering = mean_shift(
            X,
            bandwidth=self.bandwidth,
            kernel="epanechnikov",
            max_iter=self.max_iter or 1,
            threads=self.n_jobs if self.n_jobs and self.n_jobs > 0 else None,
        )
        kept = np.arange(len(result.modes))
        if self.seeds is not None:
            kept = np.unique(result.predict(check_array(self.seeds)))
        elif self.bin_seeding:
            kept = kept[: max(1, np.count_nonzero(np.bincount(result.labels) >= self.min_bin_freq))]
        self._renumbering = np.full(len(result.modes), -1)
        self._renumbering[kept] = np.arange(len(kept))
        self.cluster_centers_ = result.modes[kept].astype(X.dtype if X.dtype.kind == "f" else float)
        self.convergence_, self.n_iter_ = result.convergence, result.convergence.steps
        self.labels_ = self._renumber(result.labels, X)
        if not self.cluster_all:
            offsets = (X - self.cluster_centers_[self.labels_]) / self._widths
            self.labels_[np.linalg.norm(offsets, axis=1) > 1] = -1
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        return self._renumber(self._clustering.predict(X), X)

    @property
    def _widths(self) -> np.ndarray:
        return np.sqrt(self._clustering.bandwidth.diagonal())

    def _renumber(self, labels: np.ndarray, points: np.ndarray) -> np.ndarray:
        from scipy.spatial import KDTree

        labels = self._renumbering[labels]
        orphans = labels < 0
        labels[orphans] = KDTree(self.cluster_centers_ / self._widths).query(
            points[orphans] / self._widths
        )[1]
        return labels
