"""A background with a Gaussian at each pixel, after Wren et al., "Pfinder" (1997).

`picture` is (height, width, 3) uint8. `mean` is the same in float32, and `variance` is (height,
width) float32: that of the distance from the mean, per channel.
"""

import numpy as np

from segtrack.core.jit import compiled

_DARKEST_SHADOW = 0.5  # of the ground's own brightness
_SHADOW_TINT = 0.003  # the squared share of the ground's colour by which a shadow's may be off


@compiled
def contrasts(
    picture: np.ndarray,
    gain: float,
    mean: np.ndarray,
    variance: np.ndarray,
    deviations: float,
) -> tuple[np.ndarray, np.ndarray]:
    """How far each pixel, times `gain`, is from the background: in levels, or 0 within so many
    `deviations`. And 1 where it differs as in a shadow, which is the ground's own colour dimmed.
    Both are (height, width) uint8.
    """
    result, shade = np.empty(variance.size, np.uint8), np.empty(variance.size, np.uint8)
    values, means, variances = picture.reshape(-1), mean.reshape(-1), variance.reshape(-1)
    scale, limit = np.float32(gain), np.float32(3 * deviations**2)
    for i in range(len(result)):
        own = ground = both = np.float32(0)
        for channel in range(3):
            value, usual = scale * values[3 * i + channel], means[3 * i + channel]
            own, ground, both = own + value * value, ground + usual * usual, both + value * usual
        distance = max(own - 2 * both + ground, np.float32(0))
        is_dimmed = (both > np.float32(_DARKEST_SHADOW) * ground) & (both < ground)
        is_shadow = is_dimmed & (own * ground < np.float32(1 + _SHADOW_TINT) * both * both)
        differs = distance > limit * variances[i]
        shade[i] = is_shadow & differs
        result[i] = min(np.sqrt(distance / np.float32(3)), np.float32(255)) * differs
    return result.reshape(variance.shape), shade.reshape(variance.shape)


@compiled
def learn_background(
    picture: np.ndarray,
    gain: float,
    is_covered: np.ndarray,
    rates: tuple[float, float],
    least_variance: float,
    mean: np.ndarray,
    variance: np.ndarray,
) -> None:
    """Move `mean` and `variance` toward a picture: by `rates[1]` where covered, else `rates[0]`."""
    values, means, variances = picture.reshape(-1), mean.reshape(-1), variance.reshape(-1)
    covered, scale = is_covered.reshape(-1), np.float32(gain)
    for i in range(len(variances)):
        rate, distance = np.float32(rates[1] if covered[i] else rates[0]), np.float32(0)
        for channel in range(3):
            step = scale * values[3 * i + channel] - means[3 * i + channel]
            means[3 * i + channel] += rate * step
            distance += step * step / np.float32(3)
        # Clipped, so that a passer-by counts for no more than a restless leaf does.
        change = min(distance, np.float32(9) * variances[i]) - variances[i]
        variances[i] = max(variances[i] + rate * change, np.float32(least_variance))
