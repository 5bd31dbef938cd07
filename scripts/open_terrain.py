"""The openly licensed terrain: the only real data that shipped weights are trained on."""

from functools import cache

import numpy as np
from rasterio.features import geometry_mask

from fieldwalker.benchmarks.harness import DATA
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.vectors import read_features

TERRAINS = sorted((DATA / "terrain-open").glob("*.tif"))


@cache
def open_terrain(index: int, coarsening: float) -> Array:
    """A whole DEM, without the registered sites of the Swedish one."""
    with open_dem(TERRAINS[index]) as fine:
        dem = fine.coarsened(coarsening)
        heights = dem.read(dem.grid.window)
    if TERRAINS[index].name.startswith("se_"):
        sites = read_features(DATA / "terrain-open" / "se_moraine_outcrops_sites.gpkg").to_crs(dem.crs)
        around = [site.buffer(20) for site in sites.shapes]
        heights[geometry_mask(around, heights.shape, dem.grid.transform, invert=True)] = np.nan
    return heights
