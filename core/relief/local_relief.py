"""The simple and the multi-scale local relief model."""

import math
from typing import Annotated

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_range
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.parameters import Length, Range, checked
from fieldwalker.core.relief.picture import Picture
from fieldwalker.core.terrain.window_sums import WindowSums

_MOST_CELLS = 500
_USUAL_CELLS = (0.05, 0.1, 0.2, 0.25, 0.5, 1, 1.5, 2, 2.5, 3)


@checked
def slrm(patch: Patch, *, radius: Length = 20.0) -> Picture:
    """The simple local relief model: metres above the mean of a square (Hesse 2010).

    Args:
        patch: The heights.
        radius: The metres that the square reaches to each side.

    Returns:
        Metres, negative in hollows.

    Example:
        relief = fw.relief.slrm(heights, cell_size=1, radius=15)

    >>> float(slrm(Patch.of(np.pad([[9]], 1), 1.0), radius=1).values[1, 1])
    8.0
    """
    reach = patch.cells("RADIUS", radius, _MOST_CELLS)
    relief = WindowSums(patch.heights(reach + 1), reach).relief(reach)
    caption = tr("Simple local relief model (SLRM) in metres, with a radius of {:g} m.").format(radius)
    return Picture(relief, -2, 2, name=f"slrm_R{radius:g}", caption=caption)


@checked
def msrm(
    patch: Patch, *, min_size: Length = 1.0, max_size: Length = 19.0, scaling: Annotated[float, Range(1, 5)] = 2.0
) -> Picture:
    """The multi-scale relief model: the mean difference between ever wider square means (Orengo and Petrie 2018).

    Args:
        patch: The heights.
        min_size, max_size: The features to show, in metres.
        scaling: The exponent by which the squares grow.

    Returns:
        Metres, negative in hollows.

    Example:
        relief = fw.relief.msrm(heights, cell_size=1, max_size=30)
    """
    check_range("MIN_SIZE", min_size, 0, max_size)
    patch.cells("MAX_SIZE", max_size, 2 * _MOST_CELLS)
    # The formula jumps with the cell size. A DEM in feet or degrees must not jump away from its metric twin.
    cell = (
        round(patch.cell) if patch.cell > 3 else min(_USUAL_CELLS, key=lambda usual: abs(math.log(usual / patch.cell)))
    )
    least, most = (round((max(size - cell, 0) / (2 * cell)) ** (1 / scaling), 9) for size in (min_size, max_size))
    first, last = math.floor(least), math.ceil(most)
    if last <= first:
        raise FieldwalkerError(
            tr(
                "Cells of {:.3g} m are too coarse to tell features of {:g} to {:g} m apart. Raise MAX_SIZE, "
                "or use a finer DEM."
            ).format(patch.cell, min_size, max_size)
        )
    narrow, wide = (round(step**scaling * cell / patch.cell) for step in (first, last))
    if wide > _MOST_CELLS:
        raise FieldwalkerError(
            tr("These settings need a radius of {:,} cells. Lower MAX_SIZE or SCALING.").format(wide)
        )
    # The differences telescope, so only the narrowest and the widest mean are needed.
    sums = WindowSums(patch.heights(wide + 1), wide)
    relief = sums.relief(wide) - sums.relief(narrow) if narrow else sums.relief(wide)
    caption = tr("Multi-scale relief model (MSRM) for features of {:g} to {:g} m, with a scaling exponent of {:g}.")
    name, caption = f"msrm_F{min_size:g}-{max_size:g}_S{scaling:g}", caption.format(min_size, max_size, scaling)
    return Picture(relief / np.float32(last - first), -2.5, 2.5, zoom=5, name=name, caption=caption)
