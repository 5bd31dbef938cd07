"""More variables for candidates of either method: statistics of layers within their outlines, and six of shape."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.terrain_words import MEANINGS
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.surfaces import Surface
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.morphometry.layers import Layers
from fieldwalker.core.mounds.shapes import FERET_AZIMUTHS
from fieldwalker.core.mounds.statistics import segment_statistics, statistic_names

_SHAPE_MEASURES = {
    "flatness": tr("Length divided by ten times the range of heights"),
    "compact": tr("Compactness"),
    "form": tr("Form factor"),
    "roundness": tr("Roundness of the outline"),
    "elongation": tr("Maximum width divided by minimum width"),
    "axis_ratio": tr("Maximum width divided by minimum width"),
}
_CANDIDATES_AT_ONCE = 1000


def extra_variables_among(columns: Sequence[str]) -> dict[str, str]:
    """Those of a layer's columns that are extra variables, each with its meaning.

    >>> extra_variables_among(["twi_p50", "raster2_max", "form", "twi_notes", "score"])
    {'twi_p50': 'Wetness index', 'raster2_max': 'Your raster 2', 'form': 'Form factor'}
    """
    found = {}
    for name in columns:
        layer = name.rpartition("_")[0]
        meaning = tr("Your raster {}").format(layer[6:]) if re.fullmatch(r"raster\d+", layer) else MEANINGS.get(layer)
        if name in _SHAPE_MEASURES or (meaning and name in statistic_names(layer)):
            found[name] = meaning or _SHAPE_MEASURES[name]
    return found


@dataclass(frozen=True)
class ExtraVariables:
    """`rasters` are the user's own, on the working grid. They are named by their order, so that models travel."""

    layers: Layers
    rasters: Sequence[Surface]
    has_shapes: bool

    @classmethod
    def named_in(cls, variables: Sequence[str], dem: Dem) -> "ExtraVariables":
        """Those that a model needs. Refuse one that needs the user's rasters."""
        extra = extra_variables_among(variables)
        layers = list(dict.fromkeys(name.rpartition("_")[0] for name in extra if name not in _SHAPE_MEASURES))
        if not set(layers) <= set(MEANINGS):
            raise FieldwalkerError(
                tr(
                    "This random forest learned from rasters of your own. Run 'Find mound candidates' with those "
                    "rasters, and then 'Classify mounds'."
                )
            )
        return cls(Layers(dem, layers), (), has_shapes=not set(extra).isdisjoint(_SHAPE_MEASURES))

    def added_to(self, candidates: Features, tile: Tile) -> Features:
        """The candidates of a tile, with the new columns."""
        names = [*self.layers.names, *(f"raster{number}" for number in range(1, len(self.rasters) + 1))]
        if not (names or self.has_shapes):
            return candidates
        grid = tile.grid
        window = tile.window._replace(rows=1, cols=1)
        if len(candidates):
            window = Window.around(*grid.map_to_cells(shapely.get_coordinates(candidates.shapes)))
        bands = list(self.layers.read(window, tile.values_of)) if self.layers.names else []
        bands += [raster.read(window) for raster in self.rasters]
        parts = []
        for start in range(0, max(len(candidates), 1), _CANDIDATES_AT_ONCE):
            part = candidates[start : start + _CANDIDATES_AT_ONCE]
            cells, starts = _cells_within(part.shapes, grid.clipped(window))
            columns: dict[str, Array] = {}
            for name, band in zip(names, bands, strict=True):
                columns |= segment_statistics(name, band.ravel()[cells], starts)
            if self.has_shapes:
                rise = segment_statistics("dem", tile.values_of(window).ravel()[cells], starts)["dem_range"]
                columns |= _shape_measures(part, rise, metres_per_unit(grid.crs))
            new = {name: values.astype(np.float32) for name, values in columns.items() if name not in part.columns}
            parts.append(part.with_columns(new))
        return Features.joined(parts)


def _cells_within(shapes: Array, grid: Grid) -> tuple[Array, Array]:
    """The flat indices of the cells whose centres each shape holds, and where each shape's run starts."""
    rows, cols = grid.map_to_cells(shapely.bounds(shapes).reshape(-1, 2, 2))
    top, left = np.ceil(rows[:, 1]).astype(np.int64), np.ceil(cols[:, 0]).astype(np.int64)
    height, width = np.floor(rows[:, 0]).astype(np.int64) + 1 - top, np.floor(cols[:, 1]).astype(np.int64) + 1 - left
    sizes = height * width
    owner = np.repeat(np.arange(len(shapes)), sizes)
    down, across = np.divmod(np.arange(sizes.sum()) - (np.cumsum(sizes) - sizes)[owner], width[owner])
    rows, cols = top[owner] + down, left[owner] + across
    shapely.prepare(shapes)
    inside = shapely.contains_xy(shapes[owner], grid.cells_to_map(rows, cols))
    shapely.destroy_prepared(shapes)
    return (rows * grid.cols + cols)[inside], np.searchsorted(owner[inside], np.arange(len(shapes) + 1))


def _shape_measures(candidates: Features, rise: Array, metres: float) -> dict[str, Array]:
    """As in the paper's script, where two of them lack a square and one comes twice."""
    area, perimeter = shapely.area(candidates.shapes) * metres**2, shapely.length(candidates.shapes) * metres
    points, owner = shapely.get_coordinates(candidates.shapes, return_index=True)
    along = points @ np.stack([np.sin(np.radians(FERET_AZIMUTHS)), np.cos(np.radians(FERET_AZIMUTHS))]) * metres
    starts = np.searchsorted(owner, np.arange(len(candidates)))
    widths = np.maximum.reduceat(along, starts) - np.minimum.reduceat(along, starts)
    widest, narrowest = widths.max(axis=1), widths.min(axis=1)
    values = (
        candidates.columns.get("dmax", widest) / (10 * (rise + 0.1)),
        np.sqrt(4 * area / np.pi) / perimeter,
        8 * np.pi * area / perimeter,
        4 * area / (np.pi * widest),
        widest / narrowest,
        widest / narrowest,
    )
    return dict(zip(_SHAPE_MEASURES, values, strict=True))
