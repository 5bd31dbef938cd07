"""The size of an earthwork from its outline. Every detector measures in this one way.

Outlines are arrays of vertices in pixels of a tile's grid, all with the same number, going evenly round the object.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array, Booleans, kernel
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.terrain.rays import low_harmonics, sample_rays

# Of the sizes, these mean nothing in a picture.
FROM_HEIGHTS = ("height", "depth", "volume", "altitude")

# Distances along a ray are shares of the way from the centre to the outline.
_INSIDE = np.linspace(0, 1, 16)
_OUTSIDE = np.linspace(1.1, 1.8, 6)
# The share of an object's area that each step inside it stands for.
_SHARES_OF_AREA = np.trapezoid(np.diag(2 * _INSIDE), _INSIDE)
# The profiles of so many objects fit the processor's cache.
AT_ONCE = 512
_LEAST_SHARE_OUTSIDE = 0.25
# Of the terms 1, x, y, x², xy and y².
_DEGREES = np.array([0, 1, 1, 2, 2, 2])
# How hard a fit is drawn towards a plane, per share of the surroundings that is missing.
_FLATTENING = 0.1

_FITTING_STEPS = np.linspace(0, 1.5, 31)
_FITTING_OUTSIDE = (_FITTING_STEPS > 1.02) & (_FITTING_STEPS < 1.32)
_FLANK = np.flatnonzero((_FITTING_STEPS > 0.38) & (_FITTING_STEPS < 1.18))
_STRETCHES = np.exp(np.linspace(-0.24, 0.24, 13))
_LIKELY_STRETCH = 0.12
_HARMONICS = 4


class _Rays(NamedTuple):
    """Heights by object, step and ray, and each ray's two components in units of the object's mean radius."""

    heights: Array
    directions: Array
    steps: Array

    @classmethod
    def through(cls, outlines: Array, tile: Tile, steps: Array) -> "_Rays":
        centres, rays, directions, corners = _spokes(outlines, steps.max())
        window = Window.around(corners[:, 0], corners[:, 1], margin=1) if len(outlines) else tile.window
        heights = sample_rays(tile.values_of(window), centres - (window.top, window.left), rays, steps)
        return cls(heights, directions, steps)

    def relief(self, is_outside: Booleans, *, is_curved: bool) -> tuple[Array, Array]:
        """The heights above the plane or quadratic surface that best fits some steps, and that at each centre."""
        x, y = self.directions
        terms = [np.ones_like(x), x, y, x * x, x * y, y * y] if is_curved else [np.ones_like(x), x, y]
        # Each term at a sample is the product of a power of its step and a part for its ray.
        degrees, by_ray = _DEGREES[: len(terms)], np.stack(terms, axis=1)
        products, totals = _normal_equations(self.heights, is_outside, self.steps, by_ray)
        samples = is_outside.sum() * x.shape[1]
        share_seen = products[:, 0, 0] / samples
        diagonal = np.arange(len(terms))
        products[:, diagonal, diagonal] += 1e-9 + _FLATTENING * samples * np.outer(1 - share_seen, degrees == 2)
        factors = np.linalg.solve(products, totals[..., None])[..., 0]
        factors[share_seen < _LEAST_SHARE_OUTSIDE] = np.nan
        return _above_surfaces(self.heights, self.steps, factors, by_ray), factors[:, 0]


@kernel
def _spokes(outlines: Array, last_step: float) -> tuple[Array, Array, Array, Array]:
    """In rows and columns: the centres, the rays, their `directions`, and two corners of a box round all their ends."""
    count, vertices = outlines.shape[:2]
    centres, rays = np.empty((count, 2)), np.empty((count, vertices, 2))
    directions, corners = np.empty((2, count, vertices)), np.array([[np.inf, np.inf], [-np.inf, -np.inf]])
    for index in range(count):
        for axis in range(2):
            pixels = outlines[index, :, 1 - axis]
            middle = pixels.mean()
            centres[index, axis] = middle - 0.5
            low = high = 0.0
            for ray in range(vertices):
                rays[index, ray, axis] = reach = pixels[ray] - middle
                low, high = min(low, reach), max(high, reach)
            corners[0, axis] = min(corners[0, axis], centres[index, axis] + low * last_step)
            corners[1, axis] = max(corners[1, axis], centres[index, axis] + high * last_step)
        radius = 1e-9
        for ray in range(vertices):
            radius += math.sqrt(rays[index, ray, 0] ** 2 + rays[index, ray, 1] ** 2) / vertices
        for axis in range(2):
            for ray in range(vertices):
                directions[axis, index, ray] = rays[index, ray, axis] * (1 / radius)
    return centres, rays, directions, corners


@kernel
def _above_surfaces(heights: Array, steps: Array, factors: Array, by_ray: Array) -> Array:
    """The heights less the sum of the terms, which along each ray is a parabola."""
    relief, by_degree = np.empty_like(heights), np.empty((3, heights.shape[2]))
    level, tilt, curve = by_degree[0], by_degree[1], by_degree[2]
    for index in range(len(heights)):
        by_degree[:] = 0
        for term in range(factors.shape[1]):
            for ray in range(len(level)):
                by_degree[_DEGREES[term], ray] += factors[index, term] * by_ray[index, term, ray]
        for place, step in enumerate(steps):
            for ray in range(len(level)):
                ground = level[ray] + step * (tilt[ray] + step * curve[ray])
                relief[index, place, ray] = heights[index, place, ray] - ground
    return relief


@kernel
def _normal_equations(heights: Array, is_fitted: Booleans, steps: Array, by_ray: Array) -> tuple[Array, Array]:
    """Each term is a power of the step times a part for the ray, so the steps of a ray are summed first."""
    count = by_ray.shape[1]
    products, totals = np.zeros((len(heights), count, count)), np.zeros((len(heights), count))
    fitted, powers, weighted = (
        np.flatnonzero(is_fitted),
        np.empty((5, heights.shape[2])),
        np.empty((3, heights.shape[2])),
    )
    for index in range(len(heights)):
        powers[:], weighted[:] = 0, 0
        for step in fitted:
            for degree in range(5):
                power = steps[step] ** degree
                for ray, height in enumerate(heights[index, step]):
                    powers[degree, ray] += power if height == height else 0.0
                for ray in range(heights.shape[2] if degree < 3 else 0):
                    height = heights[index, step, ray]
                    weighted[degree, ray] += power * height if height == height else 0.0
        for i in range(count):
            for j in range(i + 1):
                total = 0.0
                for ray in range(heights.shape[2]):
                    total += powers[_DEGREES[i] + _DEGREES[j], ray] * by_ray[index, i, ray] * by_ray[index, j, ray]
                products[index, i, j] = products[index, j, i] = total
            for ray in range(heights.shape[2]):
                totals[index, i] += weighted[_DEGREES[i], ray] * by_ray[index, i, ray]
    return products, totals


def _mean_profiles(relief: Array) -> Array:
    """The mean over the rays. It is 0 at a step without heights."""
    profiles = relief @ np.full(relief.shape[2], 1 / relief.shape[2])
    gappy = np.isnan(profiles)
    profiles[gappy] = np.nansum(relief[gappy], axis=1) / np.isfinite(relief[gappy]).sum(axis=1).clip(1)
    return np.asarray(profiles)


def measure(outlines: Array, tile: Tile) -> dict[str, Array]:
    """The SIZE_FIELDS of each outline, in metres and degrees. Those FROM_HEIGHTS are NaN without surroundings.

    The former ground is a quadratic surface through the surroundings, since barrows crown hills. Height and depth
    are the highest and the lowest point of the mean radial profile, and the volume is that of the rise or of the
    hollow, whichever is larger. The depth of a robbers' pit counts from its mound's crest.
    """
    parts = [_measured(outlines[start : start + AT_ONCE], tile) for start in range(0, max(len(outlines), 1), AT_ONCE)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _measured(outlines: Array, tile: Tile) -> dict[str, Array]:
    rays = _Rays.through(outlines, tile, np.concatenate([_INSIDE, _OUTSIDE]))
    relief, altitude = rays.relief(rays.steps > 1, is_curved=True)
    relief = relief[:, : len(_INSIDE)]
    profiles = _mean_profiles(relief)
    profiles[np.isnan(relief).all(axis=(1, 2))] = np.nan
    rises, hollows = profiles.clip(0), (-profiles).clip(0)
    area, length, width, bearing = _plan_sizes(outlines)
    area *= tile.cell**2
    volume = area * np.maximum(rises @ _SHARES_OF_AREA, hollows @ _SHARES_OF_AREA)
    return {
        "diameter": (2 * np.sqrt(area / np.pi)).round(1),
        "length": (length * tile.cell).round(1),
        "width": (width * tile.cell).round(1),
        "bearing": bearing.round() % 180,
        "height": rises.max(axis=1).round(2),
        "depth": _depths(profiles).round(2),
        "volume": volume.round(1),
        "altitude": altitude.round(2),
    }


@kernel
def _plan_sizes(outlines: Array) -> Array:
    """Each outline's area, its extent along and across its long axis, and the degrees from the grid's north to that."""
    sizes, points = np.empty((4, len(outlines))), np.empty(outlines.shape[1], dtype=np.complex128)
    for index in range(len(outlines)):
        x, y = outlines[index, :, 0], outlines[index, :, 1]
        centre = complex(x.mean(), y.mean())
        for vertex in range(len(points)):
            points[vertex] = complex(x[vertex], y[vertex]) - centre
        # The integral of z² over the area, by triangles from the centre. Its angle is twice that of the long axis.
        area, moment, spread = 0.0, 0j, 0.0
        for vertex, point in enumerate(points):
            before = points[vertex - 1]
            triangle = (before.conjugate() * point).imag / 2
            area += triangle
            moment += triangle * (before * before + before * point + point * point)
            spread += abs(triangle) * (before.real**2 + before.imag**2)
        # A true circle has no axis, and must not get one from rounding errors.
        angle = cmath.phase(moment * np.sign(area) + 1e-6 * spread) / 2
        turn, back, front, left, right = complex(math.cos(angle), -math.sin(angle)), 0.0, 0.0, 0.0, 0.0
        for point in points:
            turned = point * turn
            back, front = min(back, turned.real), max(front, turned.real)
            left, right = min(left, turned.imag), max(right, turned.imag)
        along, across = front - back, right - left
        # Pixels run east and south, so their angles run clockwise from east.
        bearing = math.degrees(angle) + (90 if along > 0.9999 * across else 0)
        for row, size in enumerate((abs(area), max(along, across), min(along, across), bearing)):
            sizes[row, index] = size
    return sizes


def _depths(profiles: Array) -> Array:
    """Below the former ground or, in what is mostly a rise, below its crest if that is more."""
    rises, hollows = profiles.max(axis=1), (-profiles).clip(0).max(axis=1)
    is_within_crest = np.arange(profiles.shape[1]) <= profiles.argmax(axis=1)[:, None]
    below_crest = rises - np.where(is_within_crest, profiles, np.inf).min(axis=1)
    return np.asarray(np.where(rises > hollows, np.maximum(below_crest, hollows), hollows))


def share_seen(outlines: Array, tile: Tile) -> Array:
    """How much of each object has heights."""
    rays = _Rays.through(outlines, tile, _FITTING_STEPS[_FITTING_STEPS <= 1])
    return np.asarray(np.isfinite(rays.heights).mean(axis=(1, 2)))


def fitted_to_flanks(outlines: Array, tile: Tile) -> Array:
    """Rough outlines, with each vertex moved along its ray to where the object's flank lies."""
    rays = _Rays.through(outlines, tile, _FITTING_STEPS)
    relief, _ = rays.relief(_FITTING_OUTSIDE, is_curved=False)
    stretches = [_stretches(*each) for each in zip(relief, _mean_profiles(relief), strict=True)]
    centres = outlines.mean(axis=1, keepdims=True)
    return np.asarray(centres + (outlines - centres) * np.reshape(stretches, (*outlines.shape[:2], 1)))


def _stretches(relief: Array, profile: Array) -> Array:
    """For each ray, how much farther out than on average the object's profile recurs in it."""
    rays = np.where(np.isnan(relief.T), profile, relief.T)
    at = (_FLANK * _STRETCHES[:, None]).clip(0, len(_FITTING_STEPS) - 1.001)
    before, share = at.astype(int), at % 1
    misfit = np.var(rays[:, before] * (1 - share) + rays[:, before + 1] * share - profile[_FLANK], axis=2)
    # Where no stretch fits much better than another, the first outline stands.
    cost = 2 * misfit / (misfit.min(axis=1).mean() + 1e-6) + (np.log(_STRETCHES) / _LIKELY_STRETCH) ** 2 / 2
    weights = np.exp(np.maximum(cost.min(axis=1, keepdims=True) - cost, -50))
    logs = weights @ np.log(_STRETCHES) / weights.sum(axis=1)
    return np.asarray(np.exp(low_harmonics(logs - logs.mean(), _HARMONICS)))
