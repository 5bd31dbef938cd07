"""A sample landscape with known mounds, to learn and to test on."""

from collections.abc import Sequence

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.staging import AnyPath, protect_inputs, staged
from fieldwalker.core.arrays import Array
from fieldwalker.core.checks import check_range, check_seed
from fieldwalker.core.feedback import log, progress
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Grid
from fieldwalker.core.geo.vectors import Features, write_features
from fieldwalker.core.simulation import objects
from fieldwalker.core.simulation.ground import countryside

# Open Atlantic, so that nobody takes the sample for a real place.
_CRS, _WEST, _SOUTH = 32627, 500_000, 5_300_000
_MOST_CELLS = 3000
LOOK_ALIKES = (objects.rock_outcrop, objects.spoil_heap, objects.hummock)
_LOOK_ALIKES_PER_KM2 = 50


def sample_landscape(
    output: AnyPath,
    labels: AnyPath | None = None,
    *,
    size: float = 1500.0,
    cell_size: float = 1.0,
    count: int = 40,
    seed: int = 1,
) -> dict[str, int]:
    """Write a square DEM, `size` metres wide, with `count` burial mounds among look-alikes, and their outlines."""
    check_range("CELL_SIZE", cell_size, 0.25, 5)
    check_range("SIZE", size, 200, _MOST_CELLS * cell_size)
    check_range("COUNT", count, 0, 10_000)
    check_seed(seed)
    protect_inputs([], [output, labels])
    rng = np.random.default_rng(seed)
    side = round(size / cell_size)
    heights, clear = countryside(side, cell_size, rng)
    progress(0.7)

    look_alikes = round(_LOOK_ALIKES_PER_KM2 * (size / 1000) ** 2)
    kinds = [objects.burial_mound] * count + [LOOK_ALIKES[i % len(LOOK_ALIKES)] for i in range(look_alikes)]
    placed = scatter(heights, clear, cell_size, kinds, np.exp(rng.uniform(np.log(5), np.log(15), len(kinds))), rng)
    if len(placed) < count:
        raise FieldwalkerError(f"Only {len(placed)} of {count} mounds fit. Lower COUNT or raise SIZE.")

    grid = Grid(CRS.from_epsg(_CRS), Affine(cell_size, 0, _WEST, 0, -cell_size, _SOUTH + side * cell_size), side, side)
    rows, cols, radii = placed[:count].T
    outlines = shapely.buffer(shapely.points(grid.to_map(rows, cols)), radii)
    mounds = Features(
        outlines, {"class": np.full(count, "mound", dtype=object), "diameter": (2 * radii).round(1)}, grid.crs
    )
    with staged(output) as draft:
        write_geotiff(draft, grid, [(grid.window, heights)], [BandLabel(unit="m")])
        if labels is not None:
            with staged(labels) as labels_draft:
                write_features(labels_draft, [mounds], "Polygon")
    log.info(f"Planted {count} mounds and {len(placed) - count} look-alikes in {(size / 1000) ** 2:.3g} km².")
    return {"mound_count": count}


def scatter(
    heights: Array, clear: Array, cell: float, kinds: Sequence[objects.Kind], radii: Array, rng: np.random.Generator
) -> Array:
    """Plant objects apart from each other on clear ground, until one finds no room. Return rows, columns and radii."""
    placed = np.empty((len(kinds), 3))
    for index, (kind, radius) in enumerate(zip(kinds, radii, strict=True)):
        margin = objects.REACH * radius / cell + 2
        for row, col in rng.uniform(margin, np.subtract(heights.shape, margin), (200, 2)):
            rows, cols, others = placed[:index].T
            if clear[int(row), int(col)] and np.all(np.hypot(rows - row, cols - col) * cell > 1.3 * (others + radius)):
                objects.plant(heights, cell, row, col, kind, radius, rng)
                placed[index] = row, col, radius
                break
        else:
            return placed[:index]
    return placed
