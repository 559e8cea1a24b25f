"""Ridge regression on a few hundred features.

BLAS would spread so small a job over its threads, which on a busy machine is ten times slower, and
rounds differently for each number of them.
"""

import math

import numpy as np

from segtrack.core.jit import compiled_sums


@compiled_sums
def sum_products(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """X W Xᵀ, from (features, samples) and (samples,) float32. Only its lower half is filled."""
    count, samples = features.shape
    products, weighted = np.zeros((count, count), np.float32), np.empty(samples, np.float32)
    for row in range(count):
        for at in range(samples):
            weighted[at] = weights[at] * features[row, at]
        for column in range(row + 1):
            total = np.float32(0)
            for at in range(samples):
                total += weighted[at] * features[column, at]
            products[row, column] = total
    return products


@compiled_sums
def solve_ridge(products: np.ndarray, targets: np.ndarray, ridge: float) -> np.ndarray:
    """Solve (A + ridge I) x = targets, given the lower half of A, by its Cholesky factor L."""
    count = len(targets)
    # Factorising a matrix with the targets as one more row leaves L⁻¹ targets in that row.
    lower = np.zeros((count + 1, count), np.float32)
    for row in range(count + 1):
        for column in range(min(row + 1, count)):
            left = products[row, column] if row < count else targets[column]
            for at in range(column):
                left -= lower[row, at] * lower[column, at]
            is_diagonal = row == column
            lower[row, column] = (
                math.sqrt(left + ridge) if is_diagonal else left / lower[column, column]
            )
    solution = lower[count]
    for row in range(count - 1, -1, -1):
        solution[row] /= lower[row, row]
        for at in range(row):
            solution[at] -= solution[row] * lower[row, at]
    return solution
