"""Difference from mean elevation, and the six slope positions of Weiss (2001)."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath, staged
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.geotiff import class_bytes, write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.tiling import Tile, map_tiles, map_to_input_grid
from fieldwalker.core.parameters import (
    Range,
    checked,
)
from fieldwalker.core.relief.shading import slope
from fieldwalker.core.results import Result
from fieldwalker.core.sites.surroundings import Surroundings
from fieldwalker.core.terrain.window_sums import LEAST_SPREAD

POSITIONS = BandLabel(
    "Slope position",
    classes=dict(
        enumerate(
            (tr("Valley"), tr("Lower slope"), tr("Flat"), tr("Middle slope"), tr("Upper slope"), tr("Ridge")), start=1
        )
    ),
)
_FLAT_DEGREES = 5


def weiss_classes(standardised: Array, degrees: Array) -> Array:
    """The numbers of POSITIONS, from the difference in standard deviations and the slope.

    >>> weiss_classes(np.array([-1, -0.5, 0, 0.5, 1, 1.1]), np.array([0, 0, 5, 6, 0, 0])).tolist()
    [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]
    """
    step = np.searchsorted([-1, -0.5, 0.5, 1], standardised)
    classes = 1 + step + ((step > 2) | ((step == 2) & (degrees > _FLAT_DEGREES)))
    return np.where(np.isnan(standardised), np.nan, classes).astype(np.float32)


class SlopePosition:
    """One pass over the DEM, or over the cells that `counted` marks, finds the difference's standard deviation."""

    def __init__(self, dem: Dem, radius: float, counted: Callable[[Window], Array] | None = None) -> None:
        self._dem, self._circles = dem, Surroundings(dem, radius)

        def sums(tile: Tile) -> list[float]:
            values = self.difference(tile.window, tile.values_of)
            values = values[np.isfinite(values) & (counted(tile.window) if counted else True)].astype(np.float64)
            return [len(values), values.sum(), values @ values]

        count, total, squares = np.sum(list(map_tiles(dem, sums, halo=0)), axis=0)
        self.spread = float(max(squares / count - (total / count) ** 2, LEAST_SPREAD**2) ** 0.5)

    def difference(self, window: Window, read: Callable[[Window], Array]) -> Array:
        """Height above the circle's mean."""
        return np.asarray((read(window) - self._circles.moments(window)[0]).astype(np.float32))

    def classes(self, window: Window, read: Callable[[Window], Array]) -> Array:
        """The numbers of POSITIONS."""
        degrees = slope(Patch(read, window, self._dem.grid.window, self._dem.cell)).values
        return weiss_classes(self.difference(window, read) / self.spread, degrees)


@checked
def slope_position(
    dem: RasterInput,
    output: AnyPath,
    difference: AnyPath | None = None,
    *,
    radius: Annotated[float, Range(0, 100_000)] = 300.0,
) -> Result:
    """Write the six classes, and optionally the height above the mean within `radius` metres."""
    with ExitStack() as stack:
        ground = stack.enter_context(open_dem(dem))
        protect_inputs(ground.band.files, [output, difference])
        with stage(0, 0.4):
            position = SlopePosition(ground, radius)
        with stage(0.4, 0.7):
            blocks = map_to_input_grid(ground, position.classes, 1, class_bytes, discrete=[0])
            write_geotiff(stack.enter_context(staged(output)), ground.band.grid, blocks, [POSITIONS])
        if difference:
            with stage(0.7, 1):
                blocks = map_to_input_grid(ground, position.difference, halo=0)
                label = BandLabel("Difference from mean elevation", "m")
                write_geotiff(stack.enter_context(staged(difference)), ground.band.grid, blocks, [label])
    log.info(tr("The difference from mean elevation has a standard deviation of {:.3g} m.").format(position.spread))
    difference_legend = Legend(-2 * position.spread, 2 * position.spread)
    return Result(legends={"output": POSITIONS.legend(), "difference": difference_legend})
