"""Radial profiles through a candidate."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.resampling import bilinear

# Distances are in units of the candidate's rough radius: close rings over it, then wider ones for its setting.
RINGS = np.concatenate([np.arange(17) / 8, [2.3, 2.6, 3.0]])
ANGLES = np.arange(24) * 2 * np.pi / 24


def rings(inner: float, outer: float) -> slice:
    """The rings from `inner` to `outer` radii, both included."""
    return slice(int(np.searchsorted(RINGS, inner)), int(np.searchsorted(RINGS, outer, side="right")))


def without_trend(values: Array, trend: Array, weights: Array) -> Array:
    """Each row less its weighted least-squares multiple of `trend`."""
    return values - np.outer(values @ (weights * trend) / (weights @ trend**2), trend)


_BASE = rings(1.125, 1.625)


@dataclass(frozen=True)
class Profiles:
    """Heights above the surrounding plane, by candidate, ring and direction, with the gaps filled.

    `radius` is in metres, `slope` is the plane's, and `seen` is the share of each ring that has heights.
    """

    relief: Array
    radius: Array
    slope: Array
    seen: Array

    @classmethod
    def sample(cls, heights: Array, cell: float, rows: Array, cols: Array, radii: Array) -> Self:
        """Profiles around positions, with radii in cells."""
        offsets = RINGS[:, None, None] * np.stack([-np.sin(ANGLES), np.cos(ANGLES)], axis=1)
        samples = _sample(heights, np.stack([rows, cols, radii], axis=1).astype(np.float64), offsets)
        valid = np.isfinite(samples)
        samples[~valid] = 0
        terms = np.concatenate([np.ones((*offsets.shape[:2], 1)), offsets], axis=2)
        base_terms = terms[_BASE].reshape(-1, 3)
        weighted = valid[:, _BASE].reshape(-1, 1, len(base_terms)) * base_terms.T
        normal = weighted @ base_terms + 1e-9 * np.eye(3)
        plane = np.linalg.solve(normal, weighted @ samples[:, _BASE].reshape(-1, len(base_terms), 1))[..., 0]
        relief = (samples - np.tensordot(plane, terms, (1, 2))) * valid
        # The far side of a ring stands in for a gap, so that a gap does not make a shape look more even.
        ring_means = relief.sum(axis=2, keepdims=True) / np.maximum(valid.sum(axis=2, keepdims=True), 1)
        half = len(ANGLES) // 2
        filled = np.where(valid, relief, np.roll(np.where(valid, relief, ring_means), half, axis=2))
        radius = radii * cell
        return cls(filled.astype(np.float32), radius, np.hypot(plane[:, 1], plane[:, 2]) / radius, valid.mean(axis=2))

    @cached_property
    def median(self) -> Array:
        """Each ring's median over the directions."""
        middle = len(ANGLES) // 2
        return np.asarray(np.sort(self.relief, axis=-1)[..., middle - 1 : middle + 1].mean(axis=-1))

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

    def __getitem__(self, chosen: Array) -> Self:
        """The profiles that a mask picks."""
        return type(self)(*(getattr(self, each.name)[chosen] for each in fields(self)))


@kernel
def _sample(heights: Array, centres: Array, offsets: Array) -> Array:
    samples = np.empty((len(centres), offsets.shape[0], offsets.shape[1]))
    for index in range(len(centres)):
        row, col, radius = centres[index]
        for ring in range(offsets.shape[0]):
            for way in range(offsets.shape[1]):
                down, across = offsets[ring, way, 0], offsets[ring, way, 1]
                samples[index, ring, way] = bilinear(heights, row + radius * down, col + radius * across)
    return samples
