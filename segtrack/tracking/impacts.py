"""Impacts: the moments at which a track's velocity changes at once, as in a bounce or a hit.

Around each sharp bend, a parabola with a corner is fitted, and so is a smooth curve that is as
free. The bend is an impact if the corner fits far better, and stands well clear of the track's
noise.
"""

import numpy as np
from scipy import ndimage

_REACH = 5  # sightings on each side that are fitted
_LEAST_APART = 3  # sightings between two impacts, or an impact and an end: enough for a parabola
_MOMENTS = 17  # that are tried, between a bend's two neighbours
_BETTER = 3.0  # times less squared error than the smooth curve
_CLEAR = 4.0  # the change in a frame's step, in deviations of the noise
_LEAST_NOISE = 0.1  # pixels


def find_impacts(times: np.ndarray, places: np.ndarray) -> list[float]:
    """Their times, in order. `times` rise, and `places` are complex numbers, in pixels."""
    kicks = np.diff(np.diff(places) / np.diff(times)) * (times[2:] - times[:-2]) / 2
    span = 2 * _REACH + 1
    steady = [ndimage.median_filter(part, span, mode="mirror") for part in (kicks.real, kicks.imag)]
    bends = abs(kicks - steady[0] - 1j * steady[1])
    is_peak = bends == ndimage.maximum_filter1d(bends, 2 * _LEAST_APART - 1)
    # A corner between two sightings is shared by their bends.
    is_sharp = 2 * bends > _CLEAR * max(float(np.median(bends)), _LEAST_NOISE)
    peaks = (np.flatnonzero(is_peak & is_sharp) + 1).tolist()

    impacts, start = [], 0
    for before, peak, after in zip([-1, *peaks], peaks, [*peaks[1:], len(times)], strict=False):
        near = slice(max(peak - _REACH, before + 1), min(peak + _REACH + 1, after))
        if (moment := _corner(times[near], places[near], peak - near.start)) is not None:
            first_after = int(np.searchsorted(times, moment))
            if min(first_after - start, len(times) - first_after) >= _LEAST_APART:
                impacts.append(moment)
                start = first_after
    return impacts


def _corner(times: np.ndarray, places: np.ndarray, peak: int) -> float | None:
    """The time of the impact beside this sighting, if there is one."""
    if len(times) < 2 * _LEAST_APART or not 0 < peak < len(times) - 1:
        return None
    interval = float(np.median(np.diff(times)))
    frames = (times - times[peak]) / interval

    def fit(*columns: np.ndarray) -> tuple[float, complex]:
        """The squared error with these terms beside a parabola's, and the last term's factor."""
        terms = np.column_stack([frames**0, frames, frames**2, *columns])
        factors = np.linalg.lstsq(terms, places)[0]
        return float((abs(terms @ factors - places) ** 2).sum()), factors[-1]

    moments = np.linspace(frames[peak - 1], frames[peak + 1], _MOMENTS).tolist()
    fits = {moment: fit(np.maximum(frames - moment, 0)) for moment in moments}
    moment, (error, change) = min(fits.items(), key=lambda item: item[1][0])
    noise = max(np.sqrt(error / (len(times) - 4)), _LEAST_NOISE)
    is_impact = _BETTER * error < fit(frames**3, frames**4)[0] and abs(change) > _CLEAR * noise
    return float(times[peak] + moment * interval) if is_impact else None
