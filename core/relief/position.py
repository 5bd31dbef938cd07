"""Multi-scale topographic position (Lindsay, Cockburn and Russell 2015)."""

from typing import Annotated

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_range
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.parameters import Length, Range, checked
from fieldwalker.core.relief.picture import Picture
from fieldwalker.core.terrain.wide_windows import strongest_wide_deviation
from fieldwalker.core.terrain.window_sums import WindowSums

_WIDEST_EXACT = 210
_MOST_CELLS = 20_300


@checked
def mstp(
    patch: Patch,
    *,
    local_min: Length = 3.0,
    local_max: Length = 21.0,
    meso_min: Length = 23.0,
    meso_max: Length = 203.0,
    broad_min: Length = 223.0,
    broad_max: Length = 2023.0,
    lightness: Annotated[float, Range(0.1, 10)] = 1.2,
) -> Picture:
    """How far a cell stands out, up or down, at broad (red), middle (green) and local (blue) scales.

    Args:
        patch: The heights.
        local_min, local_max, meso_min, meso_max, broad_min, broad_max: The radii of each scale, in metres.
        lightness: Higher gives a brighter picture.

    Returns:
        A red, a green and a blue band, from 0 to 1.

    Example:
        fw.relief.mstp("dem.tif", output="mstp.tif", eight_bit=True)
    """
    bands = [
        _radii(patch, "BROAD", broad_min, broad_max, 11),
        _radii(patch, "MESO", meso_min, meso_max, 11),
        _radii(patch, "LOCAL", local_min, local_max, 10),
    ]
    reach = int(max(radii[radii <= _WIDEST_EXACT].max(initial=1) for radii in bands))
    sums = WindowSums(patch.heights(reach + 1), reach, squares=True)
    values = np.stack([sums.strongest_deviation(radii[radii <= _WIDEST_EXACT]) for radii in bands])
    for band, radii in zip(values, bands, strict=True):
        if radii[-1] > _WIDEST_EXACT:
            np.maximum(band, strongest_wide_deviation(patch, sums.centres, radii[radii > _WIDEST_EXACT]), out=band)
    values *= np.float32(-lightness)
    np.subtract(1, np.exp(values, out=values), out=values)
    settings = (local_min, local_max, meso_min, meso_max, broad_min, broad_max, lightness)
    caption = tr(
        "Multi-scale topographic position (MSTP), with radii of {:g} to {:g} m in blue, {:g} to {:g} m in green and "
        "{:g} to {:g} m in red, and a lightness of {:g}."
    )
    name = "mstp_{:g}-{:g}_{:g}-{:g}_{:g}-{:g}_L{:g}".format(*settings)
    return Picture(values, 0, 1, ("Broad", "Meso", "Local"), (1, 2, 3), name=name, caption=caption.format(*settings))


def _radii(patch: Patch, scale: str, least: float, greatest: float, count: int) -> Array:
    check_range(f"{scale}_MIN", least, 0, greatest)
    patch.cells(f"{scale}_MAX", greatest, _MOST_CELLS)
    return np.unique(np.floor(np.linspace(least, greatest, count) / patch.cell + 0.5).clip(1).astype(np.int64))
