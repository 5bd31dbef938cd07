"""Heights as text, turned into a GeoTIFF once so that they are not parsed at every read."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path, PurePath

import numpy as np
from affine import Affine

from fieldwalker.common.contents import HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import staged
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import listening, log
from fieldwalker.core.geo.addresses import stamp_of
from fieldwalker.core.geo.band import open_band
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.datasets import is_raster
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Grid
from fieldwalker.core.geo.points.gridding import Gridding, write_dem
from fieldwalker.core.geo.points.text import crs_beside, is_grid_with_header, text_points
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.geo.suitability import not_heights_by_header
from fieldwalker.core.user_cache import cache_folder, remove_old

# Coordinates are printed with few decimals, so they may miss their cell's centre by this share of a cell.
_OFF_CENTRE = 0.05
# A grid may be a mere corridor. Beyond so many cells for each point it would only waste memory.
_MOST_CELLS_PER_POINT, _FEW_CELLS = 50, 25_000_000
_STRIP = 1024


def copy_path(folder: Path, address: str, *more: object) -> Path:
    """Where the copy of a file belongs. The name changes with the file, with its CRS, and with `more`."""
    crs = crs_beside(address)
    digest = hashlib.sha256(ascii([stamp_of(address), crs and crs.srs, *more]).encode()).hexdigest()[:12]
    return folder / f"{PurePath(address).name.partition('.')[0][:40]}_{digest}.tif"


def cached_copy(address: str) -> Path:
    """A GeoTIFF of one list of points, in the user's cache. Points that are on no grid are triangulated."""
    folder = cache_folder() / "text"
    copy = copy_path(folder, address if address.startswith("/vsi") else os.path.abspath(address))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not write_grid(address, copy):
        log.info(
            tr("The points of {} are not on a regular grid, so they are triangulated.").format(PurePath(address).name)
        )
        with listening(lambda fraction: None):
            write_dem([address], Gridding(keeps_unit=True), copy, None)
    with suppress(OSError):
        for each in folder.glob(f"*{copy.name[-16:]}*"):
            each.touch()
    remove_old(folder.iterdir())
    return copy


def write_grid(address: str, copy: Path) -> bool:
    """Write the copy of a grid, unless it exists. Return False, and write nothing, if the points are irregular."""
    if copy.exists():
        return True
    if is_raster(address) or is_grid_with_header(address):
        with open_band(RasterSource(address)) as band, staged(copy) as draft:
            if cause := not_heights_by_header(band.dataset, 1, band.name):
                raise FieldwalkerError(cause)
            rows = range(0, band.grid.rows, _STRIP)
            strips = (band.grid.window._replace(top=top, rows=_STRIP).overlap(band.grid.window) for top in rows)
            label = BandLabel(unit=band.dataset.units[0] or "")
            write_geotiff(draft, band.grid, ((each, band.read(each)) for each in strips), [label], content=HEIGHTS)
        return True
    points = np.concatenate([np.empty((0, 3)), *text_points(address)])
    if (gridded := on_their_grid(points)) is None:
        return False
    heights, transform = gridded
    if np.isnan(heights).all():
        raise FieldwalkerError(tr("{} contains no heights.").format(PurePath(address).name))
    grid = Grid(crs_beside(address), transform, *heights.shape)
    with staged(copy) as draft:
        write_geotiff(draft, grid, [(grid.window, heights)], content=HEIGHTS)
    return True


def on_their_grid(points: Array) -> tuple[Array, Affine] | None:
    """Points in any order as north-up cells, with NaN where there is none. None if they are not cell centres.

    >>> on_their_grid(np.array([[1.0, 1, 7], [3, 3, 8], [1, 3, 9]]))[0].tolist()
    [[9.0, 8.0], [7.0, nan]]
    """
    across, down = _lattice(points[:, 0]), _lattice(-points[:, 1])
    if across is None or down is None:
        return None
    (cols, west, width), (rows, top, height) = across, down
    shape = int(rows.max()) + 1, int(cols.max()) + 1
    if shape[0] * shape[1] > max(_MOST_CELLS_PER_POINT * len(points), _FEW_CELLS):
        return None
    # Any rounded coordinates lie on a lattice, but only a grid's points have neighbours on it.
    is_taken = np.zeros(shape, dtype=bool)
    is_taken[rows, cols] = True
    pairs = np.count_nonzero(is_taken[1:] & is_taken[:-1]), np.count_nonzero(is_taken[:, 1:] & is_taken[:, :-1])
    if min(pairs) < np.count_nonzero(is_taken) / 4:
        return None
    heights = np.full(shape[0] * shape[1], np.nan, dtype=np.float32)
    np.fmin.at(heights, rows * shape[1] + cols, points[:, 2].astype(np.float32))
    return heights.reshape(shape), Affine(width, 0, west - width / 2, 0, -height, height / 2 - top)


def _lattice(values: Array) -> tuple[Array, float, float] | None:
    """The number of each value on an evenly spaced scale, and that scale's first value and step."""
    distinct = np.unique(values)
    if len(distinct) < 2:
        return None
    gaps = np.diff(distinct)
    step = (distinct[-1] - distinct[0]) / np.round(gaps / np.quantile(gaps, 0.25, method="lower")).sum()
    # The subtraction of large coordinates leaves noise in the last digits.
    step = float(f"{step:.8g}")
    numbers = (values - distinct[0]) / step
    whole = numbers.round()
    return (whole.astype(np.int64), distinct[0], step) if np.abs(numbers - whole).max() <= _OFF_CENTRE else None
