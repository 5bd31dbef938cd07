"""The mean picture of a class's examples, and how well a view matches it at any angle.

The network knows round shapes best. A template tells the layout of any other, and where its middle is.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import affine_transform

from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.teaching.shape_network import VIEW

# In cells. It holds the two finer channels, since the broad one shows the surroundings.
SIDE, CHANNELS = 36, 2
_MOST_SHIFT = 6
_ROUNDS, _VIEWS_AT_ONCE = 3, 8
# What is left out to save time: faint weights, and a share of the differences between the poses.
_LEAST_WEIGHT, _LOST_ENERGY = 0.03, 0.005
# In diameters. What lies farther from the middle is surroundings.
_REACH = 0.9
_RADII = np.hypot(*(np.indices((SIDE, SIDE)) - (SIDE - 1) / 2))
_RING_OF = _RADII.astype(int)
_RINGS = SIDE // 2


def _pose(degrees: float, scale: float, mirror: int) -> Array:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray(scale * np.array([[cos, -sin], [sin, cos]]) * (1, mirror))


# Each takes rows and columns of the template to those of a view.
_POSES = np.array([_pose(*each) for each in product(range(0, 360, 15), (0.88, 1, 1.14), (1, -1))])


class Matches(NamedTuple):
    """For each view: the best correlation, the x and y of that place from the view's middle, and the pose."""

    correlations: Array
    shifts: Array
    poses: Array


@dataclass(frozen=True)
class Template:
    """`picture` is by channel, row and column. `rings` weigh each distance from the middle, from 0 to 1."""

    picture: Array
    rings: Array

    @classmethod
    def of(cls, views: Array, cells_across: float) -> tuple[Self, Array]:
        """From views that are centred on examples. It comes with each one's correlation with the mean of the others."""
        is_within = np.arange(_RINGS) < _REACH * cells_across + 2
        pictures = np.array([_warped(view[:CHANNELS], np.eye(2), np.zeros(2)) for view in views])
        firsts = [cls(each, 1.0 * (is_within & (np.arange(_RINGS) < 12))) for each in pictures[:4]]
        template = max(firsts, key=lambda each: each.match(views[:20], most_shift=2).correlations.sum())
        for _ in range(_ROUNDS):
            _, shifts, poses = template.match(views, most_shift=3)
            # The template's middle stays where the marks lie on average.
            drift = np.mean(
                [np.linalg.solve(pose, shift[::-1]) for pose, shift in zip(poses, shifts, strict=True)], axis=0
            )
            aligned = zip(views[:, :CHANNELS], poses, shifts[:, ::-1] - poses @ drift, strict=True)
            pictures = np.array([_warped(*each) for each in aligned])
            template = cls(pictures.mean(axis=0), is_within * _agreement(pictures))
        others = (pictures.sum(axis=0) - pictures) * template._weights
        sizes = np.sum(others * (pictures.sum(axis=0) - pictures), axis=(1, 2, 3)) * np.sum(
            pictures**2 * template._weights, axis=(1, 2, 3)
        )
        return template, np.sum(others * pictures, axis=(1, 2, 3)) / np.sqrt(sizes + 1e-9)

    @property
    def cells_across(self) -> float:
        """The diameter that holds most of the pattern."""
        energy = np.bincount(_RING_OF.ravel(), (self.picture**2 * self._weights)[0].ravel()).cumsum()
        return 2.0 * max(int(np.searchsorted(energy, 0.8 * energy[-1])), 2)

    @cached_property
    def _weights(self) -> Array:
        """By channel, row and column. Few cells are enough, since the pictures are smooth."""
        rows, cols = np.indices((SIDE, SIDE))
        is_used = np.array([(rows + cols) % 2 == 0, (rows % 2 == 0) & (cols % 2 == 0)])
        weights = np.pad(self.rings, (0, SIDE))[_RING_OF] * is_used * np.array([1, 2])[:, None, None]
        return np.asarray(weights * (weights >= _LEAST_WEIGHT * self.rings.max()), dtype=np.float32)

    @cached_property
    def _filters(self) -> tuple[Array, Array]:
        """Two thin matrices whose product has the template in each pose as a column."""
        is_used = self._weights > 0
        posed = np.array([_warped(self.picture, np.linalg.inv(pose), np.zeros(2))[is_used] for pose in _POSES])
        weighted = posed * self._weights[is_used]
        filters = weighted / np.sqrt(np.sum(posed * weighted, axis=1, keepdims=True) + 1e-9)
        energies, mixes = np.linalg.eigh(filters @ filters.T)
        mixes = mixes[:, energies.cumsum() >= _LOST_ENERGY * energies.sum()]
        return filters.T @ mixes, np.ascontiguousarray(mixes.T)

    def match(self, views: Array, most_shift: int = _MOST_SHIFT) -> Matches:
        """The best match near the middle of each view."""
        steps = range(-most_shift, most_shift + 1)
        shifts = np.array(
            [(x, y) for x, y in product(steps, steps) if (x + y) % 2 == 0 and np.hypot(x, y) < most_shift + 0.5]
        )
        (channels, rows, cols), rim = np.nonzero(self._weights), (VIEW - SIDE) // 2
        cells = (channels * VIEW + rows + rim + shifts[:, 1:]) * VIEW + cols + rim + shifts[:, :1]
        weights, (parts, mixes), found = self._weights[self._weights > 0], self._filters, np.empty((len(views), 2))
        for start in range(0, len(views), _VIEWS_AT_ONCE):
            some = views[start : start + _VIEWS_AT_ONCE]
            windows = some.reshape(len(some), -1).take(cells, axis=1).reshape(-1, len(weights))
            products = windows @ parts
            sizes = np.sqrt(np.square(windows, out=windows) @ weights + 1e-3)
            correlations = (products / sizes[:, None] @ mixes).reshape(len(some), -1)
            found[start : start + len(some)] = np.column_stack([correlations.max(axis=1), correlations.argmax(axis=1)])
        places, poses = np.divmod(found[:, 1].astype(int), len(_POSES))
        return Matches(found[:, 0], shifts[places].astype(float), _POSES[poses])


def _warped(picture: Array, pose: Array, shift: Array) -> Array:
    """A square of SIDE from round a picture's middle, which is moved by some rows and columns."""
    offset = (picture.shape[-1] - 1) / 2 + shift - pose @ np.full(2, (SIDE - 1) / 2)
    return np.array([affine_transform(band, pose, offset, (SIDE, SIDE), order=1) for band in picture], dtype=np.float32)


def _agreement(pictures: Array) -> Array:
    """For each ring, the share of its pattern that the examples have in common there or farther out."""
    patterns = pictures.mean(axis=0) ** 2, pictures.var(axis=0, ddof=1)
    shared, own = (np.bincount(_RING_OF.ravel(), each.sum(axis=0).ravel())[:_RINGS] for each in patterns)
    shares = (shared - own / len(pictures)).clip(0) / (shared + own + 1e-9)
    return np.asarray(np.maximum.accumulate(shares[::-1])[::-1] + 1e-3)
