"""Multiplying a raster by a mask on another grid."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from fieldwalker.common.contents import ALTERED_HEIGHTS, NOT_HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.band import Band, open_all_bands
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.geotiff import BYTE_NODATA, class_bytes, write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.masks import Mask, open_mask
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, RasterInput, raster_source
from fieldwalker.core.geo.suitability import stated_content
from fieldwalker.core.geo.surfaces import Scaled
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.parameters import checked
from fieldwalker.core.results import Result


class _ExactBand(Scaled):
    """A band that is read as float64 where float32 would round its values."""

    def read(self, window: Window) -> Array:
        return self.band.read(window, self.factor, is_exact=True)


def masked_blocks(bands: list[Band], in_mask: Mask, fill: float) -> Iterator[tuple[Window, Array]]:
    """All bands tile by tile, multiplied by `fill` outside the mask. Refuse a mask that covers no cell."""
    dataset = bands[0].dataset
    is_bytes = set(dataset.dtypes) == {"uint8"} and dataset.nodata == BYTE_NODATA and set(dataset.scales) == {1}

    def multiply(tile: Tile) -> tuple[Window, Array, bool]:
        kept = in_mask(tile.window)
        values = np.stack([tile.values, *(band.read(tile.window, is_exact=True) for band in bands[1:])])
        values *= np.where(kept, np.float32(1), np.float32(fill))
        return tile.window, class_bytes(values) if is_bytes else values, bool(kept.any())

    covers_any = False
    for window, values, covers in map_tiles(_ExactBand(bands[0], factor=1), multiply, 0):
        covers_any |= covers
        yield window, values
    if not covers_any:
        raise FieldwalkerError(tr("MASK covers no cell of {}. Check the mask and its CRS.").format(bands[0].name))


@checked
def apply_mask(
    raster: RasterInput, mask: AreaInput, output: AnyPath, *, masked_as: Literal["zero", "nodata"] = "zero"
) -> Result:
    """Blank all bands of a raster outside a mask, and keep its other values exactly.

    Args:
        raster: Any raster, such as a relief picture.
        mask: Polygons, or a raster on any grid that is neither 0 nor nodata where values stay.
        output: The GeoTIFF to write, on the raster's grid.
        masked_as: What the cells outside the mask become.

    Returns:
        Without `output`, the masked bands as an array. With it, a `Result` without figures.

    Example:
        fw.apply_mask("composite.tif", "land.tif", "masked.tif", masked_as="nodata")
    """
    with open_all_bands(raster_source(raster)) as bands, Outputs(bands[0], mask) as outputs:
        draft, grid, dataset = outputs.file(output), bands[0].grid, bands[0].dataset
        labels = [BandLabel.read(dataset, band.index) for band in bands]
        stated = stated_content(dataset)
        with open_mask(mask, grid) as in_mask:
            blocks = masked_blocks(bands, in_mask, fill=0 if masked_as == "zero" else np.nan)
            write_geotiff(draft, grid, blocks, labels, content=stated if stated in NOT_HEIGHTS else ALTERED_HEIGHTS)
    return Result()
