"""Radial profiles through a candidate."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.fft

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.resampling import bilinear, blend

# Distances are in units of the candidate's rough radius: close rings over it, then wider ones for its setting.
RINGS = np.concatenate([np.arange(17) / 8, [2.3, 2.6, 3.0]])
ANGLES = np.arange(24) * 2 * np.pi / 24


def rings(inner: float, outer: float) -> slice:
    """The rings from `inner` to `outer` radii, both included."""
    return slice(int(np.searchsorted(RINGS, inner)), int(np.searchsorted(RINGS, outer, side="right")))


def without_trend(values: Array, trend: Array, weights: Array) -> Array:
    """Each row less its weighted least-squares multiple of `trend`."""
    return values - np.outer(values @ (weights * trend) / (weights @ trend**2), trend)


_OFFSETS = RINGS[:, None, None] * np.stack([-np.sin(ANGLES), np.cos(ANGLES)], axis=1)
_DOWN, _ACROSS = _OFFSETS.reshape(-1, 2).T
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
        samples = _sample(heights, np.stack([rows, cols, radii], axis=1).astype(np.float64), _OFFSETS.reshape(-1, 2))
        terms = _TERMS[:, _BAND]
        ground = samples[:, _BAND] @ _WHOLE_BAND_FIT
        gappy = np.flatnonzero(np.isnan(samples.sum(axis=1)))
        valid = np.isfinite(samples[gappy])
        weighted = valid[:, None, _BAND] * terms
        known = np.nan_to_num(samples[gappy, _BAND, None])
        ground[gappy] = np.linalg.solve(weighted @ terms.T + 1e-9 * np.eye(len(terms)), weighted @ known)[..., 0]
        samples -= ground @ _TERMS
        relief = samples.astype(np.float32).reshape(-1, len(RINGS), len(ANGLES))
        seen = np.ones(relief.shape[:2])
        seen[gappy] = np.isfinite(relief[gappy]).mean(axis=2)
        relief[gappy] = _filled(relief[gappy])
        radius = radii * cell
        return cls(relief, radius, np.hypot(ground[:, 1], ground[:, 2]) / radius, -ground[:, 3] / radius**2, seen)

    @cached_property
    def median(self) -> Array:
        """Each ring's median over the directions."""
        middle = len(ANGLES) // 2
        return np.asarray(np.sort(self.relief, axis=-1)[..., middle - 1 : middle + 1].mean(axis=-1))

    @cached_property
    def waves(self) -> Array:
        """Each ring's complex amplitudes of 0, 1, 2, ... rises per turn."""
        return np.asarray(scipy.fft.rfft(self.relief, axis=2) * np.float32(2 / len(ANGLES)))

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


def _filled(relief: Array) -> Array:
    # The far side of a ring stands in for a gap, so that a gap does not make a shape look more even.
    valid = np.isfinite(relief)
    means = np.nansum(relief, axis=2, keepdims=True) / np.maximum(valid.sum(axis=2, keepdims=True), 1)
    return np.where(valid, relief, np.roll(np.where(valid, relief, means), len(ANGLES) // 2, axis=2))


@kernel
def _sample(heights: Array, centres: Array, offsets: Array) -> Array:
    samples = np.empty((len(centres), len(offsets)))
    flat, width = heights.ravel(), np.uint64(heights.shape[1])
    one, reach = np.uint64(1), np.abs(offsets).max()
    for index in range(len(centres)):
        row, col, radius = centres[index]
        line = samples[index]
        line[:] = np.nan
        if min(row, col, heights.shape[0] - 2 - row, heights.shape[1] - 2 - col) > reach * radius:
            # Most samples need no check of edges or voids, and this loop is much faster without them.
            for k in range(len(offsets)):
                y, x = row + radius * offsets[k, 0], col + radius * offsets[k, 1]
                top, left = np.int32(y), np.int32(x)
                at = np.uint64(top) * width + np.uint64(left)
                line[k] = blend(flat[at], flat[at + one], flat[at + width], flat[at + width + one], y - top, x - left)
        for k in range(len(offsets)):
            if np.isnan(line[k]):
                line[k] = bilinear(heights, row + radius * offsets[k, 0], col + radius * offsets[k, 1])
    return samples
