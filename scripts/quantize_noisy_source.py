"""Quantize a noisy source, after Aliyari Ghassabeh and Rudzicz (2016).

    python scripts/quantize_noisy_source.py

A clean signal is estimated from a noisy one by kernel regression, and the estimate's bias from the
mean shift vector. A Lloyd-Max quantizer is designed on each, and judged against the clean signal.
"""

import numpy as np
from scipy.cluster.vq import kmeans2

import segtrack


def distortion(signal: np.ndarray, clean: np.ndarray, levels: int) -> float:
    starts = np.quantile(signal, (np.arange(levels) + 0.5) / levels)
    codebook, codes = kmeans2(signal, starts, iter=100, minit="matrix")
    return float(np.mean((codebook[codes] - clean) ** 2))


def distortions(levels: int, trials: int = 20) -> dict[str, float]:
    """The mean squared error of each design, over several draws of the noise."""
    rng, results = np.random.default_rng(0), []
    for _ in range(trials):
        times = np.sort(rng.beta(2, 3, 1500))
        clean = np.sin(2 * np.pi * times) + 3 * times
        noisy = clean + rng.normal(0, 0.3, len(times))
        fit = segtrack.regress(times, noisy, bandwidth=0.05)
        signals = {"noisy": noisy, "fitted": fit.fitted, "corrected": fit.corrected, "clean": clean}
        results.append([distortion(signal, clean, levels) for signal in signals.values()])
    return dict(zip(signals, np.mean(results, axis=0).tolist(), strict=True))


if __name__ == "__main__":
    for levels in (2, 4, 8, 16):
        print(
            f"{levels:2} levels:",
            *(f" {name} {error:.4f}" for name, error in distortions(levels).items()),
        )
