"""Method 3 of Peck et al. (2026): labelled mounds, turned upside down, teach a detector hollows."""

import numpy as np

from fieldwalker.common.contents import ALTERED_HEIGHTS
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.band import Band
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.heights import unit_name
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.tiling import map_tiles
from fieldwalker.core.parameters import checked
from fieldwalker.core.results import Result

_INVERTED = "Inverted heights"


def is_inverted(band: Band) -> bool:
    """Whether `invert_dem` made it."""
    return BandLabel.read(band.dataset, band.index).name == _INVERTED


@checked
def invert_dem(dem: RasterInput, output: AnyPath) -> Result:
    """Turn a DEM upside down within its own range of heights, so that mounds become hollows.

    Args:
        dem: A terrain model.
        output: The GeoTIFF to write, on the DEM's grid and in its unit.

    Returns:
        Without `output`, the inverted heights as an array. With it, a `Result` without figures.

    Example:
        fw.invert_dem("dem.tif", "inverted.tif")
    """
    with open_dem(dem) as terrain, Outputs(terrain) as outputs:
        draft = outputs.file(output)
        label = BandLabel("" if is_inverted(terrain.band) else _INVERTED, unit_name(terrain.metres_per_height_unit))
        stored = terrain.stored
        with stage(0, 0.3):
            ranges = list(map_tiles(stored, lambda tile: (np.nanmin(tile.values), np.nanmax(tile.values)), 0))
        total = np.float64(np.min(ranges)) + np.max(ranges)
        with stage(0.3, 1):
            blocks = map_tiles(stored, lambda tile: (tile.window, (total - tile.values).astype(np.float32)), 0)
            write_geotiff(draft, stored.grid, blocks, [label], content=ALTERED_HEIGHTS)
    return Result()
