"""Fitting a find's outline to the DEM, and measuring its height and depth."""

from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.resampling import bilinear_at
from fieldwalker.core.geo.tiling import Tile

# Along each ray, in shares of the way to the first outline: the samples, the ground around, and the flank to match.
_STEPS = np.linspace(0, 1.5, 31)
_AROUND = (_STEPS > 1.02) & (_STEPS < 1.32)
_FLANK = np.flatnonzero((_STEPS > 0.38) & (_STEPS < 1.18))
_STRETCHES = np.exp(np.linspace(-0.24, 0.24, 13))
_LIKELY_STRETCH, _HARMONICS = 0.12, 4


class Measured(NamedTuple):
    """Metres above and below the ground around, both from 0; and the share of the find that has data."""

    outline: Array
    height: float
    depth: float
    share_seen: float


def measure(tile: Tile, outline: Array, is_rough: bool) -> Measured:
    """Measure along rays from the centre to each vertex. A rough outline is first moved to where the flank lies."""
    centre = outline.mean(axis=0)
    rays = (outline - centre)[:, None] * _STEPS[:, None]
    cols, rows = np.moveaxis(centre + rays - 0.5, -1, 0)
    window = Window.around(rows, cols, margin=1)
    heights = bilinear_at(tile.values_of(window), rows - window.top, cols - window.left).astype(np.float64)
    seen = np.isfinite(heights)
    share_seen = float(seen[:, _STEPS <= 1].mean())
    around = seen & _AROUND
    if around.sum() < 0.25 * _AROUND.sum() * len(outline):
        return Measured(outline, np.nan, np.nan, share_seen)

    terms = np.concatenate([np.ones((*heights.shape, 1)), rays], axis=-1)
    relief = np.where(seen, heights - terms @ np.linalg.lstsq(terms[around], heights[around])[0], 0)
    profile = relief.sum(axis=0) / seen.sum(axis=0).clip(1)
    if is_rough:
        outline = centre + (outline - centre) * _stretches(np.where(seen, relief, profile), profile)[:, None]
    inner = profile[_STEPS <= 1]
    return Measured(outline, max(inner.max(), 0), max(-inner.min(), 0), share_seen)


def _stretches(relief: Array, profile: Array) -> Array:
    """For each ray, how much farther out than on average the object's profile recurs in it."""
    at = (_FLANK * _STRETCHES[:, None]).clip(0, len(_STEPS) - 1.001)
    before, share = at.astype(int), at % 1
    misfit = np.var(relief[:, before] * (1 - share) + relief[:, before + 1] * share - profile[_FLANK], axis=2)
    # Where no stretch fits much better than another, the first outline stands.
    cost = 2 * misfit / (misfit.min(axis=1).mean() + 1e-6) + (np.log(_STRETCHES) / _LIKELY_STRETCH) ** 2 / 2
    weights = np.exp(np.maximum(cost.min(axis=1, keepdims=True) - cost, -50))
    waves = np.fft.rfft(weights @ np.log(_STRETCHES) / weights.sum(axis=1))
    waves[0] = waves[_HARMONICS + 1 :] = 0
    return np.asarray(np.exp(np.fft.irfft(waves, len(relief))))
