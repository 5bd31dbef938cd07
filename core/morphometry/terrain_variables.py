"""From a DEM file to a file of terrain variables."""

from collections.abc import Sequence
from typing import Annotated

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.terrain_words import MEANINGS
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.tiling import map_to_input_grid
from fieldwalker.core.morphometry.layers import Layers, layer_names
from fieldwalker.core.parameters import OneOf, TileSize, checked
from fieldwalker.core.results import Result


@checked
def terrain_variables(
    dem: RasterInput,
    output: AnyPath,
    *,
    variables: Annotated[Sequence[str] | str, OneOf(["all"], MEANINGS)] = "all",
    tile_size: TileSize | None = None,
) -> Result:
    """Write any of the 29 terrain variables of Niculiță (2020), as named bands on the DEM's grid.

    They follow SAGA GIS. The eleven that follow water downhill need the whole DEM in memory.

    Args:
        dem: A terrain model.
        output: The GeoTIFF to write.
        variables: The names of the layers, in the order of their bands.
        tile_size: The width of a tile in cells, which does not change the result. If None, it suits the number
            of layers.

    Returns:
        Without `output`, a band for each variable as an array. With it, a `Result` without figures.

    Example:
        fw.terrain_variables("dem.tif", "variables.tif", variables=["slop", "tpi", "twi"])
    """
    if not (names := layer_names(variables)):
        raise FieldwalkerError(tr("VARIABLES is empty. Choose at least one, or all."))
    with open_dem(dem) as terrain, Outputs(terrain) as outputs:
        draft = outputs.file(output)
        with stage(0, 0.35):
            layers = Layers(terrain, names, tile_size)
        with stage(0.35, 1):
            # A tile holds all its bands at once, so many layers get smaller tiles.
            size = tile_size or (512 if len(names) < 8 else 256)
            blocks = map_to_input_grid(terrain, layers.read, layers.halo, size=size)
            write_geotiff(draft, terrain.band.grid, blocks, [BandLabel(name) for name in names])
    return Result()
