"""Profiles along a detection's two axes, and whether they sag or bulge (Peck et al. 2026)."""

import numpy as np
import shapely

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.terrain.rays import sample_rays

PIT, DOME, AMBIGUOUS = "pit", "dome", "ambiguous"
_STEP = 0.1
# A parabola that sags less than this many metres is level.
_LEVEL = 0.002
# Longer profiles belong to no detection, and would read much of the DEM.
_MOST_CELLS = 4000


def axis_profiles(dem: Dem, shape: shapely.Geometry, length: float = 1.0) -> list[tuple[Array, Array]]:
    """Metres from the middle, and heights, every 10 cm on the midlines of the smallest rectangle; major axis first.

    `shape` is on the working grid, and `length` draws the lines out beyond it.
    """
    points = np.stack(dem.grid.map_to_cells(shapely.get_coordinates(shape)), axis=1)
    # Near the origin, since the rectangle's search loses digits on map coordinates.
    origin = points.mean(axis=0)
    corners = shapely.get_coordinates(shapely.oriented_envelope(shapely.linestrings(points - origin)))[:4] + origin
    middle, axes = corners.mean(axis=0), sorted(np.diff(corners[:3], axis=0), key=lambda side: -np.hypot(*side))
    if len(corners) < 4 or np.hypot(*axes[0]) > _MOST_CELLS:
        return [(np.zeros(1), np.full(1, np.nan))] * 2
    ends = middle + (corners - middle) * length
    window = Window.around(ends[:, 0], ends[:, 1], margin=1)
    heights, profiles = dem.read(window), []
    for axis in axes:
        metres = np.hypot(*axis) * dem.cell
        half = int(length * metres / 2 / _STEP)
        along = np.arange(-half, half + 1) * _STEP
        samples = sample_rays(heights, middle[None] - (window.top, window.left), axis[None, None], along / metres)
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
