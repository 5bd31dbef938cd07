"""A cell's height above the mean of a circle of any size, and the slope positions that follow from it."""

from collections.abc import Callable

import numpy as np
from scipy import fft

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans, Heights
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.surfaces import InMemory, Warped
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.geo.whole_grid import read_whole
from fieldwalker.core.terrain.gradient import gradient, slope_degrees
from fieldwalker.core.terrain.window_sums import MIN_SPREAD, mean_at_centre

# In cells. A wider circle is measured on a coarser copy of the DEM, where it has half this radius.
_WIDEST_EXACT = 64
_FLAT_DEGREES = 5


def circle_moments(heights: Heights, radius: float) -> tuple[Array, Array]:
    """The mean and standard deviation around the cells that lie int(`radius`) + 1 or more from the edge.

    Beside a void the mean is corrected for the slope, as that of a square is.

    >>> float(circle_moments(np.pad(np.float32([[10]]), 2), 1)[0][0, 0].round(6))
    2.0
    """
    reach = int(radius)
    inner = heights[1:-1, 1:-1]
    valid = np.isfinite(inner)
    level = float(np.nan_to_num(inner.flat[valid.argmax()]))
    disc = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) <= radius
    # With the disc transformed only once and no padding, this is twice as fast as scipy.signal.fftconvolve.
    shape = [fft.next_fast_len(side, real=True) for side in inner.shape]
    spectrum = fft.rfft2(disc.astype(np.float64), shape)

    def total(values: Array) -> Array:
        sums = fft.irfft2(fft.rfft2(np.where(valid, values, 0).astype(np.float64), shape) * spectrum, shape)
        return np.asarray(sums[2 * reach : inner.shape[0], 2 * reach : inner.shape[1]])

    relief = inner.astype(np.float64) - level
    sums, squares = total(relief), total(relief**2)
    if valid.all():
        counts = np.full(sums.shape, disc.sum())
        means = sums / counts
    else:
        counts = np.maximum(total(valid).round(), 1)
        rows, cols = np.meshgrid(*map(np.arange, inner.shape), indexing="ij")
        east, north = (rise[1:-1, 1:-1] for rise in gradient(heights, 1.0))
        moments = total(rows), total(cols), total(-north), total(east)
        means = mean_at_centre.py_func(sums, counts, *moments, *(np.indices(sums.shape) + reach))  # type: ignore[attr-defined]
    return means + level, np.sqrt(np.maximum(squares / counts - (sums / counts) ** 2, MIN_SPREAD**2))


class Circles:
    """The circle of `radius` metres around each cell of a DEM's working grid."""

    def __init__(self, dem: Dem, radius: float) -> None:
        if not radius >= dem.cell:
            raise FieldwalkerError(
                tr(
                    "Cells of {:.3g} m are too coarse for a radius of {:g} m. Use a finer DEM or a larger radius."
                ).format(dem.cell, radius)
            )
        self._surface, self._radius = dem.surface, radius / dem.cell
        self._way_back = None
        if self._radius > _WIDEST_EXACT:
            coarse = dem.coarsened(2 * radius / _WIDEST_EXACT)
            if min(coarse.grid.rows, coarse.grid.cols) < 3:
                raise FieldwalkerError(
                    tr("A radius of {:g} m is far larger than {}. Use a smaller one.").format(radius, dem.name)
                )
            self._surface = InMemory(read_whole(coarse, bytes_per_cell=4)[1:-1, 1:-1], coarse.grid)
            self._radius = radius / coarse.cell
            self._way_back = Warped(self._surface, dem.grid)

    def difference(self, patch: Patch) -> Array:
        """The difference from mean elevation, in metres."""
        means, _ = self._moments(patch.window)
        return np.asarray(patch.heights(0) - means, dtype=np.float32)

    def deviation(self, patch: Patch) -> Array:
        """The deviation from mean elevation: the difference in standard deviations of the circle's heights."""
        means, spreads = self._moments(patch.window)
        return np.asarray((patch.heights(0) - means) / spreads, dtype=np.float32)

    def _moments(self, window: Window) -> Array:
        needed = self._way_back.needed(window) if self._way_back else window
        heights = self._surface.read(needed.grown(int(self._radius) + 1))
        moments = np.stack(circle_moments(heights, self._radius + 1e-6))
        return self._way_back.interpolate(window, moments, needed) if self._way_back else moments


class WeissPositions:
    """The six slope positions of Weiss (2001).

    Making one reads the DEM for `spread`, the standard deviation of the difference from mean elevation.
    If `is_counted` is given, only the cells that it marks count towards that.
    """

    def __init__(self, dem: Dem, radius: float, is_counted: Callable[[Window], Booleans] | None = None) -> None:
        self.circles = Circles(dem, radius)

        def sums(tile: Tile) -> list[float]:
            values = self.circles.difference(Patch(tile.values_of, tile.window, dem.grid.window, dem.cell))
            if is_counted:
                values = values[is_counted(tile.window)]
            values = values[np.isfinite(values)].astype(np.float64)
            return [len(values), values.sum(), values @ values]

        count, total, squares = np.sum(list(map_tiles(dem, sums, halo=0)), axis=0)
        self.spread = float(max(squares / count - (total / count) ** 2, MIN_SPREAD**2) ** 0.5)

    def classes(self, patch: Patch) -> Array:
        """The `weiss_classes` of a patch."""
        return weiss_classes(self.circles.difference(patch) / self.spread, slope_degrees(patch))


def weiss_classes(standardised: Array, degrees: Array) -> Array:
    """Valley (1), lower slope, flat, middle slope, upper slope or ridge (6), by standardised difference and slope.

    >>> weiss_classes(np.array([-1, -0.5, 0, 0.5, 1, 1.1]), np.array([0, 0, 5, 6, 0, 0])).tolist()
    [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]
    """
    step = np.searchsorted([-1, -0.5, 0.5, 1], standardised)
    # The middle step is two classes, of which the flat one comes first.
    is_past_flat = (step > 2) | ((step == 2) & (degrees > _FLAT_DEGREES))
    return np.where(np.isnan(standardised), np.nan, 1 + step + is_past_flat).astype(np.float32)
