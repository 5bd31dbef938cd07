"""What laser scanning and gridding do to a scene."""

import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.ndimage import map_coordinates

from fieldwalker.core.geo.resampling import bicubic
from fieldwalker.core.simulation.builder import SceneBuilder
from fieldwalker.core.simulation.noise import smoothed

_FACETED_SIDE = 128


def add_scanner_noise(builder: SceneBuilder, deviation: float) -> None:
    """Give each cell an error of its own, in metres."""
    builder.heights += builder.rng.normal(0, deviation, builder.shape)


def add_flaws(builder: SceneBuilder) -> None:
    """By chance, make the heights blotchy, faceted, seamed, blurred, coarse or rounded."""
    rng = builder.rng
    if builder.sometimes(0.35):
        builder.heights += rng.uniform(0, 0.22) ** 2 * builder.fractal_noise(rng.uniform(3, 9), 2, 0.8)
    if builder.sometimes(0.12):
        _triangulate_part(builder)
    if builder.sometimes(0.08):
        seam = rng.integers(builder.side)
        lines = builder.heights if builder.sometimes(0.5) else builder.heights.T
        lines[seam:] += rng.normal(0, 0.15)
    if builder.sometimes(0.15):
        builder.heights = smoothed(builder.heights, rng.uniform(0.5, 1.2))
    elif builder.sometimes(0.12):
        _halve_resolution(builder)
    if builder.sometimes(0.17):
        step = rng.choice([0.05, 0.1, 0.1, 0.1, 0.1, 0.2])
        builder.heights = (np.round(builder.heights / step) * step).astype(np.float32)


def add_gaps(builder: SceneBuilder) -> None:
    """Make nodata of the cells that had none, and by chance of a lake, the border of a map sheet and small holes."""
    rng, heights = builder.rng, builder.heights
    heights[~builder.has_data] = np.nan
    if builder.sometimes(0.06):
        heights[builder.region(rng.uniform(0.05, 0.3)) > 0.5] = np.nan
    if builder.sometimes(0.15):
        start = rng.integers(builder.side)
        end = start + rng.integers(20, 60)
        lines = heights if builder.sometimes(0.5) else heights.T
        lines[start:end] = np.nan
    if builder.sometimes(0.08):
        heights[builder.smooth_noise(rng.uniform(2, 40)) > rng.uniform(2, 2.8)] = np.nan


def _triangulate_part(builder: SceneBuilder) -> None:
    """Keep few points in one square, as under dense trees, and join them by triangles."""
    rng = builder.rng
    top, left = rng.integers(builder.side - _FACETED_SIDE, size=2)
    part = builder.heights[top : top + _FACETED_SIDE, left : left + _FACETED_SIDE]
    points = rng.uniform(0, _FACETED_SIDE - 1, (int(part.size / rng.uniform(5, 16)), 2))
    values = map_coordinates(part, points.T, order=1) + rng.exponential(rng.uniform(0, 0.06), len(points))
    faceted = LinearNDInterpolator(points, values)(*np.indices(part.shape))
    np.copyto(part, faceted, where=np.isfinite(faceted), casting="same_kind")


def _halve_resolution(builder: SceneBuilder) -> None:
    """Average squares of four cells, and interpolate them back."""
    half, margin = builder.side // 2, 3
    coarse = builder.heights.reshape(half, 2, half, 2).mean(axis=(1, 3))
    # The first fine cell's centre lies a quarter of a coarse cell before the first coarse one's.
    rows, cols = np.indices(builder.shape) / 2 + (margin - 0.25)
    builder.heights = bicubic(np.pad(coarse, margin, "reflect", reflect_type="odd"), rows, cols)
