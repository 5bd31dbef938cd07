"""The 29 layers by name, for any window of a DEM."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_choice
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import progress, stage
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.geo.whole_grid import part_of, read_whole, room_for_cells
from fieldwalker.core.morphometry import exposure, local
from fieldwalker.core.morphometry.position import position, position_statistics
from fieldwalker.core.morphometry.routing import Routing
from fieldwalker.core.parallel import in_threads

# In the paper's order, by its script's names.
MEANINGS = {
    "dem": tr("Elevation"),
    "ioc": tr("Convergence index"),
    "conv_r": tr("Convexity"),
    "nego": tr("Negative openness"),
    "slop": tr("Slope"),
    "proc": tr("Profile curvature"),
    "plac": tr("Plan curvature"),
    "logc": tr("Longitudinal curvature"),
    "croc": tr("Cross-sectional curvature"),
    "minc": tr("Minimum curvature"),
    "maxc": tr("Maximum curvature"),
    "rare": tr("Real area"),
    "wind": tr("Wind exposition"),
    "tpi": tr("Multi-scale TPI"),
    "vld": tr("Valley depth"),
    "mpi": tr("Protection index"),
    "tri": tr("Terrain ruggedness index"),
    "vrm": tr("Vector ruggedness measure"),
    "txt": tr("Texture"),
    "clo": tr("Local curvature"),
    "cup": tr("Upslope curvature"),
    "clu": tr("Local upslope curvature"),
    "cdo": tr("Downslope curvature"),
    "cdl": tr("Local downslope curvature"),
    "flo": tr("Flow accumulation"),
    "fpl": tr("Flow path length"),
    "spl": tr("Slope length"),
    "cbl": tr("Cell balance"),
    "twi": tr("Wetness index"),
}

_WINDOWED: dict[tuple[str, ...], Callable[[Patch], list[Array]]] = {
    ("dem",): local.elevation,
    ("ioc",): local.convergence,
    ("conv_r",): local.convexity,
    ("nego",): exposure.negative_openness,
    ("slop", "proc", "plac", "logc", "croc", "minc", "maxc"): local.wood_features,
    ("rare",): local.real_area,
    ("wind",): exposure.wind_exposition,
    ("tpi",): position,
    ("mpi",): exposure.protection,
    ("tri",): local.ruggedness,
    ("vrm",): local.vector_ruggedness,
    ("txt",): local.texture,
}
_ROUTED: dict[tuple[str, ...], Callable[[Routing], list[Array]]] = {
    ("vld",): Routing.valley_depth,
    ("twi",): Routing.wetness,
    ("flo",): Routing.accumulation,
    ("clo", "cup", "clu", "cdo", "cdl"): Routing.curvatures,
    ("fpl", "cbl"): Routing.paths,
    ("spl",): Routing.slope_length,
}
_FAR, _ON_COARSE_CELLS = {"nego", "wind", "mpi"}, {"conv_r", "txt", "nego"}
_ROUTING_BYTES, _BYTES_PER_LAYER, _NEAR_MARGIN, _FINEST_FOR_FAR = 48, 4, 9, 0.2


def layer_names(chosen: Sequence[str] | str) -> list[str]:
    """Checked, and each once. `all` stands for the 29.

    >>> layer_names("twi, dem"), len(layer_names(["all"]))
    (['twi', 'dem'], 29)
    """
    names = [name.strip() for name in (chosen.split(",") if isinstance(chosen, str) else chosen)]
    for name in names:
        check_choice("VARIABLES", name, ["all", *MEANINGS])
    return list(MEANINGS) if "all" in names else list(dict.fromkeys(names))


class Layers:
    """Making one does the work that needs the whole DEM, or refuses at once if that will not fit."""

    def __init__(self, dem: Dem, names: Sequence[str], tile_size: int | None = None) -> None:
        self._dem, self.names = dem, list(names)
        is_far = not _FAR.isdisjoint(names)
        if is_far and dem.cell < _FINEST_FOR_FAR:
            raise FieldwalkerError(
                tr(
                    "Cells of {:.2g} m are needlessly fine for {}, which look {:g} m around. Resample the DEM to "
                    "{} m or more."
                ).format(dem.cell, ", ".join(sorted(_FAR.intersection(names))), exposure.REACH, _FINEST_FOR_FAR)
            )
        self.halo = max(_NEAR_MARGIN, exposure.margin_of(dem.cell) * is_far)
        self._whole: dict[str, Array] = {}
        self._shared: dict[Any, Any] = {}
        if groups := [group for group in _ROUTED if set(group).intersection(names)]:
            kept = sum(name in names for group in groups for name in group)
            with stage(0, 0.1):
                routing = Routing(read_whole(dem, _ROUTING_BYTES + _BYTES_PER_LAYER * kept), dem.cell)

            def route(group: tuple[str, ...]) -> dict[str, Array]:
                pairs = zip(group, _ROUTED[group](routing), strict=True)
                return {name: layer.copy() for name, layer in pairs if name in names}

            has_room = dem.grid.rows * dem.grid.cols < room_for_cells(_ROUTING_BYTES * len(groups))
            for done, layers in enumerate(in_threads(route, groups) if has_room else map(route, groups), start=1):
                self._whole |= layers
                progress(0.1 + 0.8 * done / len(groups))
        with stage(0.9, 0.9):
            self._extent = dem.grid.window if _ON_COARSE_CELLS.isdisjoint(names) else _window_with_data(dem)
        if "tpi" in names:
            with stage(0.9, 1):
                self._shared[position] = position_statistics(dem, tile_size)

    def read(self, window: Window, heights_of: Callable[[Window], Array]) -> Array:
        """A band per layer, with a value wherever the DEM has one."""
        patch = Patch(heights_of, window, self._extent, self._dem.cell, self._shared)
        found = {name: part_of(layer, window) for name, layer in self._whole.items()}
        for group, compute in _WINDOWED.items():
            if set(group).intersection(self.names):
                found.update(zip(group, compute(patch), strict=True))
        bands = np.stack([found[name] for name in self.names], dtype=np.float32)
        bands[:, np.isnan(heights_of(window))] = np.nan
        return bands


def _window_with_data(dem: Dem) -> Window:
    """SAGA lays its coarse cells out on the raster. Laid out on the data, they do not move with a nodata margin."""
    whole = dem.grid.window
    if all(np.isfinite(dem.read(Window(*corner, 1, 1))).all() for corner in ((0, 0), (whole.rows - 1, whole.cols - 1))):
        return whole

    def ends(tile: Tile) -> Array:
        rows, cols = (np.flatnonzero(np.isfinite(tile.values).any(axis=axis))[[0, -1]] for axis in (1, 0))
        return np.array([rows + tile.window.top, cols + tile.window.left])

    return Window.around(*np.hstack(list(map_tiles(dem, ends, halo=0))))
