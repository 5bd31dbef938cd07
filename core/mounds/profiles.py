"""Radial profiles through a candidate, from which come its variables and its foot."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.fft

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.grid import cells_to_pixels
from fieldwalker.core.terrain.rays import low_harmonics, sample_rays

# Distances are in units of the candidate's rough radius: close rings over it, then wider ones for its setting.
RINGS = np.concatenate([np.arange(17) / 8, [2.3, 2.6, 3.0]])
ANGLES = np.arange(24) * 2 * np.pi / 24


def rings(inner: float, outer: float) -> slice:
    """The rings from `inner` to `outer` radii, both included."""
    return slice(int(np.searchsorted(RINGS, inner)), int(np.searchsorted(RINGS, outer, side="right")))


def without_trend(values: Array, trend: Array, weights: Array) -> Array:
    """Each row less its weighted least-squares multiple of `trend`."""
    return values - np.outer(values @ (weights * trend) / (weights @ trend**2), trend)


_NEAR = rings(0, 2)
_NEAR_RINGS = _NEAR.stop
_STEP = float(RINGS[1])
# As rows and columns.
_DIRECTIONS = np.stack([-np.sin(ANGLES), np.cos(ANGLES)], axis=1)
_DOWN, _ACROSS = (RINGS[:, None, None] * _DIRECTIONS).reshape(-1, 2).T
# The ground under a mound is a quadratic surface fitted to a band around it, since barrows crown hills.
_TERMS = np.stack([_DOWN**0, _DOWN, _ACROSS, _DOWN**2 + _ACROSS**2, _DOWN**2 - _ACROSS**2, 2 * _DOWN * _ACROSS])
_BAND = slice(rings(1.125, 2).start * len(ANGLES), rings(1.125, 2).stop * len(ANGLES))
_WHOLE_BAND_FIT = np.linalg.pinv(_TERMS[:, _BAND])


@dataclass(frozen=True)
class Profiles:
    """Heights above the surrounding ground, by candidate, ring and direction, with the gaps filled.

    `radius` is in metres, `slope` and `convexity` are the ground's, and `seen` is the share of each ring with heights.
    """

    relief: Array
    radius: Array
    slope: Array
    convexity: Array
    seen: Array

    @classmethod
    def sample(cls, heights: Array, cell: float, rows: Array, cols: Array, radii: Array) -> Self:
        """Profiles around positions, with radii in cells."""
        samples = sample_rays(heights, np.stack([rows, cols], axis=1), radii[:, None, None] * _DIRECTIONS, RINGS)
        samples = samples.reshape(len(radii), len(_DOWN))
        ground = samples[:, _BAND] @ _WHOLE_BAND_FIT
        gappy = np.flatnonzero(np.isnan(samples @ _TERMS[0]))
        if len(gappy):
            ground[gappy] = _ground_between_gaps(samples[gappy, _BAND])
        samples -= ground @ _TERMS
        relief = samples.astype(np.float32).reshape(-1, len(RINGS), len(ANGLES))
        seen = np.ones(relief.shape[:2])
        if len(gappy):
            seen[gappy] = np.isfinite(relief[gappy]).mean(axis=2)
            relief[gappy] = _filled(relief[gappy])
        radius = radii * cell
        return cls(relief, radius, np.hypot(ground[:, 1], ground[:, 2]) / radius, -ground[:, 3] / radius**2, seen)

    @cached_property
    def median(self) -> Array:
        """Each ring's median over the directions."""
        ordered, middle = np.sort(self.relief, axis=-1), len(ANGLES) // 2
        return np.asarray((ordered[..., middle - 1] + ordered[..., middle]) / 2)

    @cached_property
    def waves(self) -> Array:
        """Each ring's complex amplitudes of 0, 1, 2, ... rises per turn."""
        return np.asarray(scipy.fft.rfft(self.relief, axis=2) * np.float32(2 / len(ANGLES)))

    def feet(self, rows: Array, cols: Array, cell: float) -> Array:
        """The outline where each one's flank levels out, smoothed to an oval, in pixels around these centres."""
        by_direction = _foot_radii(_sectors(self.relief))
        usual = _foot_radii(np.ascontiguousarray(self.median[:, _NEAR].T[None])).T
        oval = low_harmonics(np.clip(by_direction / usual, 0.75, 1.25), 2)
        reach = oval / oval.mean(axis=1, keepdims=True) * usual * self.radius[:, None] / cell
        return cells_to_pixels(rows[:, None] + reach * _DIRECTIONS[:, 0], cols[:, None] + reach * _DIRECTIONS[:, 1])

    def offset_of_centre(self) -> Array:
        """Where the rings would be most level, as east + i north in radii, at most a quarter away.

        Off centre, a ring rises and falls once per turn in proportion to the flank's slope. A tilt does so
        in proportion to the distance, so that part is taken out first.
        """
        span = rings(0.25, 1.5)
        distance = RINGS[span]
        swing = self.relief[:, span] @ np.exp(1j * ANGLES) * 2 / len(ANGLES)
        fall = without_trend(-np.gradient(self.median, RINGS, axis=1)[:, span], distance, distance)
        offset = (fall * swing) @ distance / (fall**2 @ distance + 1e-9)
        return np.asarray(offset * np.minimum(1, 0.25 / (np.abs(offset) + 1e-9)))


def _ground_between_gaps(band: Array) -> Array:
    terms = _TERMS[:, _BAND]
    weighted = np.isfinite(band)[:, None] * terms
    products, totals = weighted @ terms.T + 1e-9 * np.eye(len(terms)), weighted @ np.nan_to_num(band[..., None])
    return np.linalg.solve(products, totals)[..., 0]


def _filled(relief: Array) -> Array:
    # The far side of a ring stands in for a gap, so that a gap does not make a shape look more even.
    valid = np.isfinite(relief)
    means = np.nansum(relief, axis=2, keepdims=True) / np.maximum(valid.sum(axis=2, keepdims=True), 1)
    return np.where(valid, relief, np.roll(np.where(valid, relief, means), len(ANGLES) // 2, axis=2))


@kernel
def _sectors(relief: Array) -> Array:
    """On the near rings, the sum of each direction and the two beside it."""
    sums, last = np.empty((len(relief), _NEAR_RINGS, len(ANGLES)), dtype=np.float32), len(ANGLES) - 1
    for index, ring in np.ndindex(sums.shape[:2]):
        values, line = relief[index, ring], sums[index, ring]
        line[0], line[last] = values[1] + values[0] + values[last], values[0] + values[last] + values[last - 1]
        for way in range(1, last):
            line[way] = values[way + 1] + values[way] + values[way - 1]
    return sums


@kernel
def _foot_radii(profiles: Array) -> Array:
    """Where the flank levels out, in rough radii, for profiles that run along the middle axis.

    That is where, past its steepest, the slope has made three quarters of its way to the gentlest further out.
    """
    steps, count = profiles.shape[1] - 1, profiles.shape[2]
    feet, falls = np.empty((len(profiles), count)), np.empty((steps, count), dtype=np.float32)
    steepest, crossing = np.empty(count, dtype=np.int32), np.empty(count, dtype=np.int32)
    most, least, limits = np.empty(count, dtype=np.float32), np.empty(count, dtype=np.float32), np.empty(count)
    flank_start, flank_end = round(0.25 / _STEP), round(1.25 / _STEP)
    # The inner loops run over the profiles and do not branch, so the processor takes several at once.
    for index in range(len(profiles)):
        most[:], steepest[:], crossing[:] = -np.inf, flank_start, 0
        for step in range(flank_start, steps):
            for each in range(count):
                fall = falls[step, each] = profiles[index, step, each] - profiles[index, step + 1, each]
                is_steeper = (fall > most[each]) & (step < flank_end)
                least[each] = np.float32(np.inf) if is_steeper else min(least[each], fall)
                most[each] = fall if is_steeper else most[each]
                steepest[each] = np.int32(step) if is_steeper else steepest[each]
        for each in range(count):
            gentlest = max(np.float64(least[each]), 0.0)
            limits[each] = gentlest + 0.25 * (most[each] - gentlest)
        for step in range(steps - 1, flank_start, -1):
            for each in range(count):
                crosses = (falls[step, each] <= limits[each]) & (limits[each] < falls[step - 1, each])
                crossing[each] = np.int32(step) if crosses & (step > steepest[each]) else crossing[each]
        for each, place in enumerate(crossing):
            if place:
                before, after = np.float64(falls[place - 1, each]), falls[place, each]
                feet[index, each] = (place - 0.5 + (before - limits[each]) / (before - after)) * _STEP
            else:
                feet[index, each] = (steepest[each] + 1) * _STEP
    return feet
