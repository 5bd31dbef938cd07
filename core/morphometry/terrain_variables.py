"""From a DEM file to a file of terrain variables."""

from collections.abc import Sequence
from typing import Annotated

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath, staged
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.tiling import map_to_input_grid
from fieldwalker.core.morphometry.layers import MEANINGS, Layers, layer_names
from fieldwalker.core.parameters import OneOf, TileSize, checked
from fieldwalker.core.results import Result

# Each band of a tile then stays in the processor's cache.
_TILE_SIZE = 256


@checked
def terrain_variables(
    dem: RasterInput,
    output: AnyPath,
    *,
    variables: Annotated[Sequence[str] | str, OneOf(["all"], MEANINGS)] = "all",
    tile_size: TileSize | None = None,
) -> Result:
    """Write the named layers as named bands, on the DEM's own grid."""
    if not (names := layer_names(variables)):
        raise FieldwalkerError(tr("VARIABLES is empty. Choose at least one, or all."))
    with open_dem(dem) as ground:
        protect_inputs(ground.band.files, [output])
        with staged(output) as draft:
            with stage(0, 0.35):
                layers = Layers(ground, names, tile_size)
            size = _TILE_SIZE * (2 if len(names) < 8 else 1) if tile_size is None else tile_size
            with stage(0.35, 1):
                blocks = map_to_input_grid(ground, layers.read, layers.halo, size=size)
                write_geotiff(draft, ground.band.grid, blocks, [BandLabel(name) for name in names])
    return Result()
