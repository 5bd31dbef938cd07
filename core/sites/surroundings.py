"""How a cell stands to the ground within a radius, for radii of any size."""

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.surfaces import InMemory, Warped
from fieldwalker.core.geo.whole_grid import read_whole
from fieldwalker.core.terrain.circles import circle_moments

# In cells. A wider circle is measured on a coarser copy of the DEM, where it has half this radius.
_WIDEST_EXACT = 64


class Surroundings:
    """The circle of `radius` metres around each cell of a DEM's working grid."""

    def __init__(self, dem: Dem, radius: float) -> None:
        if not radius >= dem.cell:
            raise FieldwalkerError(
                tr(
                    "Cells of {:.3g} m are too coarse for a radius of {:g} m. Use a finer DEM or a larger radius."
                ).format(dem.cell, radius)
            )
        self._surface, self._radius, self._way_back = dem.surface, radius / dem.cell, None
        if self._radius > _WIDEST_EXACT:
            coarse = dem.coarsened(2 * radius / _WIDEST_EXACT)
            if min(coarse.grid.rows, coarse.grid.cols) < 3:
                raise FieldwalkerError(
                    tr("A radius of {:g} m is far larger than {}. Use a smaller one.").format(radius, dem.name)
                )
            self._surface, self._radius = InMemory(read_whole(coarse, 4)[1:-1, 1:-1], coarse.grid), radius / coarse.cell
            self._way_back = Warped(self._surface, dem.grid)

    def moments(self, window: Window) -> Array:
        """The circles' mean heights and standard deviations."""
        needed = self._way_back.needed(window) if self._way_back else window
        moments = np.stack(circle_moments(self._surface.read(needed.grown(int(self._radius) + 1)), self._radius + 1e-6))
        return self._way_back.interpolate(window, moments, needed) if self._way_back else moments
