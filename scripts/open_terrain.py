"""The openly licensed terrain: the only real data that shipped weights are trained on."""

from functools import cache

import numpy as np
from rasterio.features import geometry_mask

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.vectors import read_features
from fieldwalker.core.simulation.ground import Terrain
from fieldwalker.test.data_folder import DATA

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


@cache
def training_terrains() -> list[Terrain]:
    """The open DEMs and the lowland, in cells of 1 m."""
    terrains = [Terrain(open_terrain(index, 1.0)) for index in range(len(TERRAINS))]
    for path in sorted((DATA / "terrain-lowland").glob("*.tif")):
        with open_dem(path) as dem:
            terrains.append(Terrain(dem.read(dem.grid.window), is_settled=True))
    return terrains
