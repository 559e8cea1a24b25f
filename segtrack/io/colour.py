"""Colour models and profiles: stored samples become the sRGB that a viewer would show."""

import functools
from dataclasses import dataclass

import numpy as np

_PROBE_LEVELS = np.linspace(0, 255, 6).astype(np.uint8)
_SAMPLES = {"inverted": 1, "palette": 1, "rgb": 3, "lab": 3, "signed lab": 3, "cmyk": 4}
_RELATIVE_COLORIMETRIC, _BLACK_POINT_COMPENSATION = 1, 0x2000  # Little CMS's numbers


@dataclass(frozen=True, eq=False)
class ColourModel:
    """What a pixel's first samples mean, where they are not simply values or sRGB.

    Attributes:
        name: "inverted" grey, "palette", "rgb" with a profile, "lab", "signed lab" or "cmyk".
        palette: (indices, 3), or (indices, 4) with alpha.
        profile: An ICC profile.
    """

    name: str
    palette: np.ndarray | None = None
    profile: bytes | None = None

    @property
    def samples(self) -> int:
        return _SAMPLES[self.name]

    def convert(self, samples: np.ndarray) -> np.ndarray:
        """Turn (..., samples) into RGB, with a palette's alpha; inverted grey stays grey."""
        if self.palette is not None:
            return self.palette.take(samples[..., 0], axis=0, mode="clip")
        if self.name == "inverted":
            return ~samples
        if self.profile:
            return _transform(samples, self.profile, self.name)
        if self.name == "cmyk":  # with no profile, each ink takes away its own share of the light
            white = np.iinfo(samples.dtype).max if samples.dtype.kind == "u" else 1
            light = 1 - samples / np.float32(white)
            rgb = light[..., :3] * light[..., 3:] * white
            return (np.rint(rgb) if white > 1 else rgb).astype(samples.dtype)
        import imagecodecs

        samples = np.array(samples).view(f"u{samples.itemsize}")
        if self.name == "signed lab":  # ICC counts a and b from the middle of their range
            samples[..., 1:] ^= 1 << (8 * samples.itemsize - 1)
        return _transform(samples, imagecodecs.cms_profile("lab4"), "lab")


def profiled(name: str, profile: bytes | None, dtype: np.dtype) -> ColourModel | None:
    """The model of "rgb" or "cmyk" samples; None if they are sRGB already.

    Like a viewer, it ignores a profile that is damaged or for another model. Samples of other types
    than 8 and 16 bits are measurements, and stay as they are.
    """
    if profile and dtype in (np.uint8, np.uint16) and _changes_colours(bytes(profile), name):
        return ColourModel(name, profile=bytes(profile))
    return None if name == "rgb" else ColourModel(name)


@functools.lru_cache(8)
def _changes_colours(profile: bytes, name: str) -> bool:
    import imagecodecs

    probe = np.stack(np.meshgrid(*[_PROBE_LEVELS] * _SAMPLES[name]), axis=-1)
    try:
        shown = _transform(probe, profile, name)
    except imagecodecs.CmsError:
        return False
    # The many copies of the sRGB profile differ by their rounding alone.
    return name != "rgb" or bool(np.abs(shown - probe.astype(int)).max() > 2)


def _transform(samples: np.ndarray, profile: bytes, space: str) -> np.ndarray:
    import imagecodecs

    pixels = np.ascontiguousarray(samples).reshape(-1, *samples.shape[-2:])
    rgb = imagecodecs.cms_transform(
        pixels,
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=space,
        planar=False,
        outcolorspace="rgb",
        intent=_RELATIVE_COLORIMETRIC,
        flags=_BLACK_POINT_COMPENSATION,
    )
    return rgb.reshape(*samples.shape[:-1], 3)
