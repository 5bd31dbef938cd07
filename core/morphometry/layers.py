"""The 29 layers by name, for any window of a DEM."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_choice
from fieldwalker.common.terrain_words import MEANINGS
from fieldwalker.core.arrays import Array, Heights
from fieldwalker.core.feedback import progress, stage
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.geo.whole_grid import part_of, read_whole, room_for_cells
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.terrain import exposure, ruggedness, wetness
from fieldwalker.core.terrain.convergence import convergence
from fieldwalker.core.terrain.convexity import convexity, texture
from fieldwalker.core.terrain.curvature import wood_features
from fieldwalker.core.terrain.multiple_flow import MultipleFlow
from fieldwalker.core.terrain.tpi import MultiScaleTpi

# A measure of one layer returns it. A measure of several returns them in the order of their names.
_WINDOWED: dict[tuple[str, ...], Callable[[Patch], Any]] = {
    ("dem",): lambda patch: patch.heights(0),
    ("ioc",): convergence,
    ("conv_r",): convexity,
    ("nego",): exposure.pyramid_negative_openness_radians,
    ("slop", "proc", "plac", "logc", "croc", "minc", "maxc"): wood_features,
    ("rare",): ruggedness.surface_area,
    ("wind",): exposure.wind_exposition,
    ("mpi",): exposure.protection_index,
    ("tri",): ruggedness.ruggedness_index,
    ("vrm",): ruggedness.vector_ruggedness,
    ("txt",): texture,
}
_OF_FLOW: dict[tuple[str, ...], Callable[[MultipleFlow], Array]] = {
    ("vld",): wetness.valley_depth,
    ("twi",): wetness.wetness_index,
    ("flo",): MultipleFlow.accumulation,
    ("clo", "cup", "clu", "cdo", "cdl"): MultipleFlow.curvatures,
    ("fpl", "cbl"): MultipleFlow.path_length_and_balance,
    ("spl",): MultipleFlow.slope_length,
}
_FAR_REACHING = {"nego", "wind", "mpi"}
_FINEST_CELL_FOR_FAR = 0.2
_ON_COARSE_CELLS = {"conv_r", "txt", "nego"}
_NEAR_MARGIN = 9
_FLOW_BYTES_PER_CELL = 48


def layer_names(chosen: Sequence[str] | str) -> list[str]:
    """The chosen names, each once. `all` stands for the 29, and an unknown name is refused.

    >>> layer_names("twi, dem"), len(layer_names(["all"]))
    (['twi', 'dem'], 29)
    """
    names = [name.strip() for name in (chosen.split(",") if isinstance(chosen, str) else chosen)]
    for name in names:
        check_choice("VARIABLES", name, ["all", *MEANINGS])
    return list(MEANINGS) if "all" in names else list(dict.fromkeys(names))


class Layers:
    """Some of a DEM's layers. Making it does the work that needs the whole DEM, or refuses if that will not fit."""

    def __init__(self, dem: Dem, names: Sequence[str], tile_size: int | None = None) -> None:
        self.names = list(names)
        self.halo = _halo_for(names, dem.cell)
        self._cell = dem.cell
        with stage(0, 0.9):
            self._whole = _flow_layers(dem, names)
        with stage(0.9, 0.9):
            self._extent = dem.grid.window if _ON_COARSE_CELLS.isdisjoint(names) else _window_with_data(dem)
        self._measures = {group: measure for group, measure in _WINDOWED.items() if set(group).intersection(names)}
        if "tpi" in names:
            with stage(0.9, 1):
                self._measures["tpi",] = MultiScaleTpi(dem, tile_size)

    def read(self, window: Window, heights_of: Callable[[Window], Heights]) -> Array:
        """A band per layer, with a value wherever the DEM has one."""
        patch = Patch(heights_of, window, self._extent, self._cell)
        layers = {name: part_of(layer, window) for name, layer in self._whole.items()}
        for group, measure in self._measures.items():
            layers |= _by_name(group, measure(patch))
        bands = np.stack([layers[name] for name in self.names], dtype=np.float32)
        bands[:, np.isnan(heights_of(window))] = np.nan
        return bands


def _by_name(group: tuple[str, ...], measured: Any) -> dict[str, Array]:
    return dict(zip(group, measured if len(group) > 1 else [measured], strict=True))


def _halo_for(names: Sequence[str], cell: float) -> int:
    far = sorted(_FAR_REACHING.intersection(names))
    if far and cell < _FINEST_CELL_FOR_FAR:
        raise FieldwalkerError(
            tr(
                "Cells of {:.2g} m are finer than needed for {}, which look {:g} m around each cell. Resample the "
                "DEM to {} m or more."
            ).format(cell, ", ".join(far), exposure.REACH, _FINEST_CELL_FOR_FAR)
        )
    return max(_NEAR_MARGIN, exposure.exposure_margin(cell)) if far else _NEAR_MARGIN


def _flow_layers(dem: Dem, names: Sequence[str]) -> dict[str, Array]:
    groups = [group for group in _OF_FLOW if set(group).intersection(names)]
    if not groups:
        return {}
    kept = {name for group in groups for name in group if name in names}
    with stage(0, 0.1):
        flow = MultipleFlow(read_whole(dem, _FLOW_BYTES_PER_CELL + 4 * len(kept)), dem.cell)

    def measure(group: tuple[str, ...]) -> dict[str, Array]:
        # Copies, so that the group's other layers are freed.
        return {name: layer.copy() for name, layer in _by_name(group, _OF_FLOW[group](flow)).items() if name in kept}

    has_room = dem.grid.rows * dem.grid.cols < room_for_cells(_FLOW_BYTES_PER_CELL * len(groups))
    layers: dict[str, Array] = {}
    for done, measured in enumerate(in_threads(measure, groups) if has_room else map(measure, groups), start=1):
        layers |= measured
        progress(0.1 + 0.9 * done / len(groups))
    return layers


def _window_with_data(dem: Dem) -> Window:
    """SAGA lays its coarse cells out on the raster. Laid out on the data, they do not move with a nodata margin."""
    whole = dem.grid.window
    corners = Window(0, 0, 1, 1), Window(whole.rows - 1, whole.cols - 1, 1, 1)
    if all(np.isfinite(dem.read(corner)).all() for corner in corners):
        return whole

    def ends(tile: Tile) -> Array:
        valid = np.isfinite(tile.values)
        rows = np.flatnonzero(valid.any(axis=1))[[0, -1]]
        cols = np.flatnonzero(valid.any(axis=0))[[0, -1]]
        return np.array([rows + tile.window.top, cols + tile.window.left])

    return Window.around(*np.hstack(list(map_tiles(dem, ends, halo=0))))
