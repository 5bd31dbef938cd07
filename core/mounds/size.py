"""A mound's foot, height and volume, from its radial profiles."""

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.mounds.profiles import ANGLES, RINGS, Profiles, rings

SIZE_COLUMNS = ("diameter", "height", "volume")


def _foot_radius(profile: Array) -> Array:
    """Where the flank of each profile levels out, in rough radii.

    That is where, past its steepest, the slope has made three quarters of its way to the gentlest further out.
    """
    near = rings(0, 2)
    falls = -np.diff(profile[:, near], axis=1)
    middles = (RINGS[near][1:] + RINGS[near][:-1]) / 2
    steps, each = np.arange(len(middles)), np.arange(len(profile))
    steepest = np.argmax(np.where((middles > 0.25) & (middles < 1.25), falls, -np.inf), axis=1)
    beyond = steps > steepest[:, None]
    gentlest = np.where(beyond, falls, np.inf).min(axis=1).clip(0)
    limit = gentlest + 0.25 * (falls[each, steepest] - gentlest)
    level = beyond & (falls <= limit[:, None])
    first = np.where(level.any(axis=1), level.argmax(axis=1), steepest + 1)
    before, after = falls[each, first - 1], falls[each, first]
    share = np.clip((before - limit) / np.maximum(before - after, 1e-9), 0, 1)
    return np.asarray(middles[first - 1] + share * RINGS[1])


def mound_size(profiles: Profiles) -> dict[str, Array]:
    """Diameter at the foot, height of the crest above it, and volume, in metres."""
    profile = profiles.median.astype(np.float64)
    foot = _foot_radius(profile)
    inner, share = np.divmod(foot / RINGS[1], 1)
    each, inner = np.arange(len(foot)), inner.astype(np.int64)
    base = profile[each, inner] * (1 - share) + profile[each, inner + 1] * share
    above = np.where(foot[:, None] > RINGS, profile - base[:, None], 0).clip(0)
    volume = np.trapezoid(above * 2 * np.pi * RINGS, RINGS, axis=1) * profiles.radius**2
    values = (2 * foot * profiles.radius).round(1), above.max(axis=1).round(2), volume.round(1)
    return dict(zip(SIZE_COLUMNS, values, strict=True))


def outline_radii(profiles: Profiles) -> Array:
    """The distance to the foot in each direction, in metres, smoothed to an oval."""
    near = rings(0, 2)
    sectors = sum(np.roll(profiles.relief[:, near], shift, axis=2) for shift in (-1, 0, 1))
    feet = _foot_radius(np.moveaxis(sectors, 2, 1).reshape(-1, near.stop)).reshape(-1, len(ANGLES))
    usual = _foot_radius(profiles.median)[:, None]
    waves = np.fft.rfft(np.clip(feet / usual, 0.75, 1.25), axis=1)
    waves[:, 3:] = 0
    oval = np.fft.irfft(waves, len(ANGLES), axis=1)
    return np.asarray(oval / oval.mean(axis=1, keepdims=True) * usual * profiles.radius[:, None])
