"""Profiles along a detection's two axes, and whether they sag or bulge (Peck et al. 2026)."""

import numpy as np
import shapely

from fieldwalker.core.arrays import Array, Geometries, kernel
from fieldwalker.core.feedback import progress
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window, pixels_to_cells
from fieldwalker.core.geo.resampling import bilinear
from fieldwalker.core.parallel import in_threads

PIT, DOME, AMBIGUOUS = "pit", "dome", "ambiguous"
_STEP = 0.1
# A parabola that sags less than this many metres is level.
_LEVEL = 0.002
# Longer profiles belong to no detection, and would read much of the DEM.
_MOST_CELLS = 4000
_SQUARE = 256


def axis_lines(dem: Dem, shapes: Geometries, length: float = 1.0) -> Array:
    """The ends in pixels of the midlines of each shape's smallest rectangle, the major first. NaN if it is too large.

    `shapes` are on the working grid, and `length` draws the lines out beyond them. They run from west to east.
    """
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    points = dem.grid.map_to_pixels(points)
    # Near the origin, since the rectangle's search loses digits on map coordinates.
    origins = np.column_stack([np.bincount(owners, side) for side in points.T]) / np.bincount(owners)[:, None]
    rectangles = shapely.oriented_envelope(shapely.linestrings(points - origins[owners], indices=owners))
    has_area, corners = shapely.get_num_coordinates(rectangles) == 5, np.full((len(shapes), 4, 2), np.nan)
    corners[has_area] = shapely.get_coordinates(rectangles[has_area]).reshape(-1, 5, 2)[:, :4]
    axes = np.diff(corners[:, :3], axis=1)
    sizes = np.linalg.norm(axes, axis=2)
    axes = np.where((sizes[:, 1] > sizes[:, 0])[:, None, None], axes[:, ::-1], axes)
    axes[sizes.max(axis=1) > _MOST_CELLS] = np.nan
    halves = length / 2 * np.where(axes[..., :1] >= 0, axes, -axes)
    return np.asarray((corners.mean(axis=1) + origins)[:, None, None] + np.stack([-halves, halves], axis=2))


def _with_heights(dem: Dem, lines: Array) -> tuple[Array, Array]:
    """The heights round some lines in pixels, and the lines as rows and columns of those."""
    cells = np.stack(pixels_to_cells(lines), axis=-1).reshape(-1, 2, 2)
    window = Window.around(cells[..., 0], cells[..., 1], margin=1)
    return dem.read(window), cells - (window.top, window.left)


def axis_profiles(dem: Dem, shape: shapely.Geometry, length: float = 1.0) -> list[tuple[Array, Array]]:
    """Metres from the middle, and heights, every 10 cm on the `axis_lines`."""
    lines = axis_lines(dem, np.array([shape]), length)
    if np.isnan(lines).any():
        return [(np.zeros(1), np.full(1, np.nan))] * 2
    heights, cells = _with_heights(dem, lines)
    return [_profile(heights, line, dem.cell) for line in cells]


def axis_bulges(dem: Dem, shapes: Geometries) -> Array:
    """The `bulge_of` both profiles of each shape. Neighbours share one reading of the DEM."""
    lines, bulges = axis_lines(dem, shapes), np.full((len(shapes), 2), np.nan)
    usable = np.flatnonzero(np.isfinite(lines).all(axis=(1, 2, 3)))
    cols, rows = (lines[usable, 0].mean(axis=1) // _SQUARE).T
    order = np.lexsort((cols, rows))
    is_first = np.diff(np.stack([rows[order], cols[order]]), prepend=np.inf).any(axis=0)
    groups = np.split(usable[order], np.flatnonzero(is_first))[1:]
    results = in_threads(lambda group: _bulges(*_with_heights(dem, lines[group]), dem.cell), groups)
    for done, (group, result) in enumerate(zip(groups, results, strict=True)):
        bulges[group] = result.reshape(-1, 2)
        progress(done / len(groups))
    return bulges


@kernel
def _profile(heights: Array, line: Array, cell: float) -> tuple[Array, Array]:
    middle, span = (line[0] + line[1]) / 2, line[1] - line[0]
    metres = np.hypot(span[0], span[1]) * cell
    half = int(metres / 2 / _STEP)
    along, samples = np.arange(-half, half + 1) * _STEP, np.empty(2 * half + 1)
    for step, share in enumerate(along / metres):
        samples[step] = bilinear(heights, middle[0] + share * span[0], middle[1] + share * span[1])
    return along, samples


@kernel
def _bulges(heights: Array, lines: Array, cell: float) -> Array:
    return np.array([bulge_of(*_profile(heights, line, cell)) for line in lines])


@kernel
def bulge_of(along: Array, heights: Array) -> float:
    """How many metres the best parabola's middle lies above its ends; NaN if half the profile is missing.

    >>> round(bulge_of(np.linspace(-5, 5, 11), 100 - np.linspace(-5, 5, 11) ** 2 / 50), 6)
    0.5
    """
    seen = np.isfinite(heights)
    if seen.sum() < max(3, len(seen) / 2):
        return np.nan
    places, rises = along[seen] / along[-1], heights[seen] - heights[seen].mean()
    # The part of the square that no straight line explains carries the whole of its factor.
    line, bend = places - places.mean(), places**2 - (places**2).mean()
    bend -= line * (bend * line).sum() / (line * line).sum()
    return float(-(bend * rises).sum() / (bend * bend).sum())


def profile_kinds(bulges: Array) -> Array:
    """A dome bulges along both axes and a pit sags along both.

    >>> profile_kinds(np.array([[1, 1], [-1, -1], [1, -1], [0, 0]])).tolist()
    ['dome', 'pit', 'ambiguous', 'ambiguous']
    """
    is_dome, is_pit = (bulges > _LEVEL).all(axis=1), (bulges < -_LEVEL).all(axis=1)
    return np.select([is_dome, is_pit], [DOME, PIT], AMBIGUOUS).astype(object)
