"""A mound's foot, height and volume, from its radial profiles."""

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.mounds.profiles import ANGLES, RINGS, Profiles, rings

SIZE_COLUMNS = ("diameter", "height", "volume")

_NEAR = rings(0, 2)
_STEP = float(RINGS[1])


@kernel
def _foot_radius(profiles: Array) -> Array:
    """Where the flank of each profile levels out, in rough radii.

    That is where, past its steepest, the slope has made three quarters of its way to the gentlest further out.
    """
    feet = np.empty(len(profiles))
    falls = np.empty(profiles.shape[1] - 1)
    flank_start, flank_end = round(0.25 / _STEP), round(1.25 / _STEP)
    for index in range(len(profiles)):
        for step in range(len(falls)):
            falls[step] = profiles[index, step] - profiles[index, step + 1]
        steepest = flank_start + int(np.argmax(falls[flank_start:flank_end]))
        gentlest = max(falls[steepest + 1 :].min(), 0.0)
        limit = gentlest + 0.25 * (falls[steepest] - gentlest)
        feet[index] = (steepest + 1) * _STEP
        for step in range(steepest + 1, len(falls)):
            if falls[step] <= limit < falls[step - 1]:
                feet[index] = (step - 0.5 + (falls[step - 1] - limit) / (falls[step - 1] - falls[step])) * _STEP
                break
    return feet


def _usual_foot(profiles: Profiles) -> Array:
    return _foot_radius(np.ascontiguousarray(profiles.median[:, _NEAR]))


def mound_size(profiles: Profiles) -> dict[str, Array]:
    """Diameter at the foot, height of the crest above it, and volume, in metres."""
    profile = profiles.median.astype(np.float64)
    foot = _usual_foot(profiles)
    inner, share = np.divmod(foot / _STEP, 1)
    each, inner = np.arange(len(foot)), inner.astype(np.int64)
    base = profile[each, inner] * (1 - share) + profile[each, inner + 1] * share
    above = np.where(foot[:, None] > RINGS, profile - base[:, None], 0).clip(0)
    volume = np.trapezoid(above * 2 * np.pi * RINGS, RINGS, axis=1) * profiles.radius**2
    values = (2 * foot * profiles.radius).round(1), above.max(axis=1).round(2), volume.round(1)
    return dict(zip(SIZE_COLUMNS, values, strict=True))


def outline_radii(profiles: Profiles) -> Array:
    """The distance to the foot in each direction, in metres, smoothed to an oval."""
    near = profiles.relief[:, _NEAR]
    sectors = np.roll(near, -1, axis=2) + near + np.roll(near, 1, axis=2)
    feet = _foot_radius(np.moveaxis(sectors, 2, 1).reshape(-1, _NEAR.stop)).reshape(-1, len(ANGLES))
    usual = _usual_foot(profiles)[:, None]
    waves = np.fft.rfft(np.clip(feet / usual, 0.75, 1.25), axis=1)
    waves[:, 3:] = 0
    oval = np.fft.irfft(waves, len(ANGLES), axis=1)
    return np.asarray(oval / oval.mean(axis=1, keepdims=True) * usual * profiles.radius[:, None])
