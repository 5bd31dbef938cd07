"""Multiplying a raster by a mask on another grid."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Literal

import numpy as np

from fieldwalker.common.contents import ALTERED_HEIGHTS, NOT_HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath, staged
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.band import open_all_bands
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.geotiff import BYTE_NODATA, class_bytes, write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.masks import open_mask
from fieldwalker.core.geo.sources import AreaInput, RasterInput, paths_of, raster_source
from fieldwalker.core.geo.suitability import stated_content
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.parameters import checked
from fieldwalker.core.results import Result


@checked
def apply_mask(
    raster: RasterInput, mask: AreaInput, output: AnyPath, *, masked_as: Literal["zero", "nodata"] = "zero"
) -> Result:
    """Write all bands with 0, or nodata, outside the mask. A raster mask is read by nearest cell. Values stay exact."""
    with ExitStack() as stack:
        bands = stack.enter_context(open_all_bands(raster_source(raster)))
        first, dataset = bands[0], bands[0].dataset
        protect_inputs([*first.files, *paths_of(mask)], [output])
        in_mask = stack.enter_context(open_mask(mask, first.grid))
        is_bytes = set(dataset.dtypes) == {"uint8"} and dataset.nodata == BYTE_NODATA and set(dataset.scales) == {1}

        def masked(tile: Tile) -> tuple[Window, Array, bool]:
            kept = in_mask(tile.window)
            values = np.stack([band.read(tile.window, is_exact=True) for band in bands])
            values *= np.where(kept, np.float32(1), np.float32(0 if masked_as == "zero" else np.nan))
            return tile.window, class_bytes(values) if is_bytes else values, bool(kept.any())

        def blocks() -> Iterator[tuple[Window, Array]]:
            has_any = False
            for window, values, is_kept in map_tiles(first, masked, 0):
                has_any |= is_kept
                yield window, values
            if not has_any:
                raise FieldwalkerError(tr("MASK covers no cell of {}. Check the mask and its CRS.").format(first.name))

        with staged(output) as draft:
            labels, stated = [BandLabel.read(dataset, band.index) for band in bands], stated_content(dataset)
            content = stated if stated in NOT_HEIGHTS else ALTERED_HEIGHTS
            write_geotiff(draft, first.grid, blocks(), labels, content=content)
    return Result()
