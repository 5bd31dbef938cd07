"""Objects in a real DEM: placed on suitable ground, and built into it tile by tile."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.crs import convert_points, metres_per_unit
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.simulation.kinds import Kind, Specimen, draw_specimens
from fieldwalker.core.simulation.placement import SuitableGround, keep_apart


class PlantedDem:
    """A DEM with objects at `centres` on its working grid. They are built on the file's cells, to resample nothing."""

    def __init__(self, terrain: Dem, specimens: list[Specimen], centres: Array) -> None:
        self._terrain, self._specimens, self._centres = terrain, specimens, centres
        self._metres = metres_per_unit(terrain.grid.crs)
        reach = np.array([each.reach for each in specimens]) / self._metres
        corners = centres[:, None] + reach[:, None, None] * np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])
        rows, cols = terrain.band.grid.map_to_cells(convert_points(corners, terrain.grid.crs, terrain.crs))
        self._windows = [Window.around(*each) for each in zip(rows, cols, strict=True)]
        self._tree = shapely.STRtree(shapely.box(cols.min(1), rows.min(1), cols.max(1), rows.max(1)))
        self._outlines: dict[int, Array] = {}

    def blocks(self, tile_size: int | None = None) -> Iterator[tuple[Window, Array]]:
        """The heights with the objects, on the file's own grid and in its own unit."""
        return map_tiles(self._terrain.stored, self._plant_in, 0, tile_size)

    def outlines(self, kind_name: str) -> Features:
        """The objects that have a class, in the DEM's CRS. Their outlines are known once all `blocks` are read."""
        labelled = {index: each for index, each in enumerate(self._specimens) if each.kind.label}
        columns = {
            "id": np.arange(1, len(labelled) + 1, dtype=np.int32),
            "class": np.array([each.kind.label for each in labelled.values()], dtype=object),
            "kind": np.full(len(labelled), kind_name, dtype=object),
            "diameter": np.round([2 * each.radius for each in labelled.values()], 2),
            "height": np.round([each.height for each in labelled.values()], 2),
        }
        shapes = np.array([shapely.Polygon(self._outlines[index]) for index in labelled])
        return Features(shapes, columns, self._terrain.grid.crs).to_crs(self._terrain.crs)

    def _plant_in(self, tile: Tile) -> tuple[Window, Array]:
        terrain, window, heights = self._terrain, tile.window, tile.values.copy()
        unit = np.float32(terrain.metres_per_height_unit)
        near = self._tree.query(shapely.box(window.left - 1, window.top - 1, window.right, window.bottom))
        for index in np.sort(near):
            plot, centre = self._windows[index], self._centres[index]
            points = tile.grid.cells_to_map(*np.mgrid[plot.top : plot.bottom, plot.left : plot.right])
            offsets = (convert_points(points, terrain.crs, terrain.grid.crs) - centre) * self._metres
            form = self._specimens[index].build(offsets[..., 0], offsets[..., 1], tile.values_of(plot) * unit)
            self._outlines[index] = centre + form.outline / self._metres
            if not (part := plot.overlap(window)).is_empty:
                heights[part.inside(window)] += form.relief[part.inside(plot)] / unit
        return window, heights


def plant_objects(
    suitable: SuitableGround, kind: Kind, count: int, look_alike_kinds: Sequence[Kind], look_alikes: int, seed: int
) -> PlantedDem:
    """Place `count` objects, and then so many look-alikes between them. Refuse if not all fit."""
    terrain, rng = suitable.terrain, np.random.default_rng(seed)
    specimens = draw_specimens([kind], count, rng) + draw_specimens(look_alike_kinds, look_alikes, rng)
    footprints = np.array([each.footprint for each in specimens]) / terrain.cell
    with stage(0, 0.6):
        spots = suitable.spots(kind.footprint * kind.diameters[1] / 2, seed)
    spots = spots[keep_apart(spots, footprints[:count])]
    if len(spots) < count:
        message = tr(
            "Only {} of {} objects fit on suitable ground. Lower COUNT, raise MAX_SLOPE, avoid fewer features, "
            "fill holes, or use a larger DEM."
        )
        raise FieldwalkerError(message.format(len(spots), count))
    if look_alikes:
        with stage(0.6, 1):
            more = suitable.spots(max(each.diameters[1] for each in look_alike_kinds) / 2, seed)
        spots = np.concatenate([spots, more])
        spots = spots[keep_apart(spots, footprints)]
    if len(spots) < len(specimens):
        message = tr(
            "Only {} of {} look-alikes fit beside the objects. Lower LOOK_ALIKES, raise MAX_SLOPE, avoid fewer "
            "features, fill holes, or use a larger DEM."
        )
        raise FieldwalkerError(message.format(len(spots) - count, look_alikes))
    return PlantedDem(terrain, specimens, terrain.grid.cells_to_map(*spots.T))
