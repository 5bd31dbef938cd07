"""Profiles along a detection's two axes, and whether they sag or bulge (Peck et al. 2026)."""

import numpy as np
import shapely

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window, pixels_to_cells
from fieldwalker.core.terrain.rays import sample_rays

PIT, DOME, AMBIGUOUS = "pit", "dome", "ambiguous"
_STEP = 0.1
# A parabola that sags less than this many metres is level.
_LEVEL = 0.002
# Longer profiles belong to no detection, and would read much of the DEM.
_MOST_CELLS = 4000


def axis_lines(dem: Dem, shape: shapely.Geometry, length: float = 1.0) -> Array:
    """The ends in pixels of the smallest rectangle's midlines, the major first. There are none if it is too large.

    `shape` is on the working grid, and `length` draws the lines out beyond it. They run from west to east.
    """
    points = dem.grid.map_to_pixels(shapely.get_coordinates(shape))
    # Near the origin, since the rectangle's search loses digits on map coordinates.
    origin = points.mean(axis=0)
    corners = shapely.get_coordinates(shapely.oriented_envelope(shapely.linestrings(points - origin)))[:4] + origin
    axes = sorted(np.diff(corners[:3], axis=0), key=lambda side: -np.hypot(*side))
    if len(corners) < 4 or np.hypot(*axes[0]) > _MOST_CELLS:
        return np.empty((0, 2, 2))
    halves = np.array([length / 2 * (axis if axis[0] >= 0 else -axis) for axis in axes])
    return np.asarray(corners.mean(axis=0) + np.stack([-halves, halves], axis=1))


def axis_profiles(dem: Dem, shape: shapely.Geometry, length: float = 1.0) -> list[tuple[Array, Array]]:
    """Metres from the middle, and heights, every 10 cm on the `axis_lines`."""
    lines = np.stack(pixels_to_cells(axis_lines(dem, shape, length)), axis=-1)
    if not len(lines):
        return [(np.zeros(1), np.full(1, np.nan))] * 2
    window = Window.around(lines[..., 0], lines[..., 1], margin=1)
    heights, profiles = dem.read(window), []
    for start, end in lines - (window.top, window.left):
        metres = np.hypot(*(end - start)) * dem.cell
        half = int(metres / 2 / _STEP)
        along = np.arange(-half, half + 1) * _STEP
        samples = sample_rays(heights, (start + end)[None] / 2, (end - start)[None, None], along / metres)
        profiles.append((along, samples.ravel()))
    return profiles


def bulge_of(along: Array, heights: Array) -> float:
    """How many metres the best parabola's middle lies above its ends; NaN if half the profile is missing.

    >>> round(bulge_of(np.linspace(-5, 5, 11), 100 - np.linspace(-5, 5, 11) ** 2 / 50), 6)
    0.5
    """
    seen = np.isfinite(heights)
    if seen.sum() < max(3, len(seen) / 2):
        return np.nan
    parabola = np.linalg.lstsq(np.vander(along[seen] / along[-1], 3), heights[seen] - heights[seen][0])[0]
    return -float(parabola[0])


def profile_kinds(bulges: Array) -> Array:
    """A dome bulges along both axes and a pit sags along both.

    >>> profile_kinds(np.array([[1, 1], [-1, -1], [1, -1], [0, 0]])).tolist()
    ['dome', 'pit', 'ambiguous', 'ambiguous']
    """
    is_dome, is_pit = (bulges > _LEVEL).all(axis=1), (bulges < -_LEVEL).all(axis=1)
    return np.select([is_dome, is_pit], [DOME, PIT], AMBIGUOUS).astype(object)
