"""The cells that a search saw, as one polygon."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import shapely
from pyproj import CRS

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.crs import convert_shapes
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.outlines import flood_patches, trace_outlines

# Where a region's outline would have more corners than this, it is traced on coarser cells.
_MOST_CORNERS, _CORNERS_OF_ANY_TILE = 1_000_000, 100


class Seen(NamedTuple):
    """The number of cells seen in one tile, and their outline in pixels as hexadecimal WKB."""

    cells: int
    outline: str


def seen_in(is_seen: Array, window: Window, grid: Grid) -> Seen:
    """Trace the cells of a window that `is_seen` marks."""
    cells, outline = int(np.count_nonzero(is_seen)), shapely.MultiPolygon()
    if cells:
        box = Window.around(np.flatnonzero(is_seen.any(axis=1)), np.flatnonzero(is_seen.any(axis=0)))
        most = max(_MOST_CORNERS * is_seen.size / (grid.rows * grid.cols), _CORNERS_OF_ANY_TILE)
        is_seen, box = is_seen[box.inside(Window(0, 0, 0, 0))], box.moved(window.top, window.left)
        outline = shapely.box(box.left, box.top, box.right, box.bottom)
        if cells < is_seen.size:
            traced = _traced(is_seen, box, most)
            outline = traced if outline.covers(traced.envelope) else polygons_in(shapely.intersection(traced, outline))
    return Seen(cells, shapely.to_wkb(outline, hex=True))


def _traced(is_seen: Array, window: Window, most_corners: float) -> shapely.MultiPolygon:
    coarse, step = is_seen, 1
    while _corners(coarse) > most_corners:
        step *= 2
        coarse = _by_majority(is_seen, step)
    padded = np.pad(coarse, 1).astype(np.int32)
    outlines = trace_outlines(*flood_patches(padded, np.flatnonzero(padded)))
    points = (outlines.corners - 1.0) * step + window.origin
    return shapely.MultiPolygon(list(outlines.polygons(points)) if len(points) else [])


def footprint(tiles: Iterable[Seen], dem: Dem) -> shapely.MultiPolygon:
    """All that was seen, on the working grid's map."""
    whole = _joined(shapely.from_wkb([outline for _, outline in tiles]))
    return shapely.transform(whole, dem.grid.pixels_to_map)


def _joined(outlines: Array) -> shapely.MultiPolygon:
    """The union of the outlines of tiles. Holes and islands meet no other tile, and would take nearly all the time."""
    parts, tile_of = shapely.get_parts(outlines, return_index=True)
    is_outer = (shapely.bounds(parts) == shapely.bounds(outlines)[tile_of]).any(axis=1)
    rings, part_of = shapely.get_rings(parts[is_outer], return_index=True)
    is_shell = np.diff(part_of, prepend=-1) > 0
    shells = shapely.polygons(rings[is_shell])
    united = shapely.get_parts(polygons_in(shapely.simplify(shapely.union_all(shells), 0)))
    owners, owned = shapely.STRtree(shapely.point_on_surface(shells)).query(united, "contains")
    owner_of_hole = owners[np.argsort(owned)][part_of[~is_shell]]
    united_rings, owner_of_ring = shapely.get_rings(united, return_index=True)
    owner_of_ring = np.concatenate([owner_of_ring, owner_of_hole])
    # A polygon's first ring is its shell.
    order = np.argsort(owner_of_ring, kind="stable")
    rings = np.concatenate([united_rings, rings[~is_shell]])[order]
    outer = shapely.polygons(rings, indices=owner_of_ring[order]) if len(rings) else []
    return shapely.MultiPolygon([*outer, *parts[~is_outer]])


def polygons_in(shape: shapely.Geometry) -> shapely.MultiPolygon:
    """The parts of a geometry that have an area."""
    if isinstance(shape, shapely.MultiPolygon):
        return shape
    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))


def converted(shape: shapely.Geometry, source: CRS | None, target: CRS | None) -> shapely.MultiPolygon:
    """An area in another CRS, in which its long edges may bend."""
    if source is None or target is None or source == target or shape.is_empty:
        return polygons_in(shape)
    fine = shapely.segmentize(shape, shapely.envelope(shape).length / 400)
    moved = convert_shapes(np.array([fine]), source, target)[0]
    if not np.isfinite(shapely.get_coordinates(moved)).all():
        return shapely.MultiPolygon()
    return polygons_in(moved if moved.is_valid else shapely.make_valid(moved, method="structure"))


def _corners(cells: Array) -> int:
    padded = np.pad(cells, 1)
    return int(np.count_nonzero(padded[1:, 1:] ^ padded[1:, :-1] ^ padded[:-1, 1:] ^ padded[:-1, :-1]))


def _by_majority(cells: Array, step: int) -> Array:
    starts = [np.arange(0, length, step) for length in cells.shape]
    counts = np.add.reduceat(np.add.reduceat(cells, starts[0], axis=0, dtype=np.int32), starts[1], axis=1)
    sizes = [np.diff(each, append=length) for each, length in zip(starts, cells.shape, strict=True)]
    return np.asarray(2 * counts >= np.outer(*sizes))
