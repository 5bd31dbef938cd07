"""A map of searched ground and its sites, with a scale bar and north."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from shapely.plotting import patch_from_polygon

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.relief.shading import hillshade
from fieldwalker.core.reports.charts import BLUE, HALO, scale_and_north
from fieldwalker.core.survey.footprint import polygons_in

_PIXELS = 1100
# Shading a larger map would mean reading the DEM for minutes.
_MOST_CELLS = 5e8
_MOST_NUMBERS = 300
# Where a number may stand, in points from its site, and the room that it takes.
_NUMBER_PLACES = np.array([(9, 6), (-9, 6), (9, -6), (-9, -6), (0, 10), (0, -10), (13, 0), (-13, 0)])
_NUMBER_SIZE = np.array([11, 7])


class Marks(NamedTuple):
    """A kind of site: its name, the x and y of each, Matplotlib's marker and colour, and any numbers to show."""

    name: str
    points: Array
    marker: str
    colour: str
    numbers: Sequence[int] = ()


def area_map(
    dem: Dem, searched: shapely.Geometry, no_heights: shapely.Geometry, marks: Sequence[Marks] | None
) -> Figure:
    """All lies on the working grid's map. Without `marks` it shows only the outline, and nothing that locates it."""
    everything = [searched, no_heights, *(shapely.multipoints(each.points) for each in marks or ())]
    unit = metres_per_unit(dem.grid.crs)
    low, high = np.reshape(shapely.total_bounds(everything), (2, 2))
    size = np.maximum(high - low, 0) + max(0.14 * np.max(high - low), 100 / unit)
    size = np.maximum(size, (0.9 * size[1], 0.4 * size[0]))
    (west, south), (east, north) = (low + high - size) / 2, (low + high + size) / 2

    height = 7 * size[1] / size[0] + 1.1
    figure = Figure(figsize=(8, height))
    axes = figure.add_axes((0.08, 0.95 / height, 7 / 8, 1 - 1.1 / height))
    if marks is None:
        axes.set(xticks=[], yticks=[])
    else:
        _shade(axes, dem, np.array([[west, south], [east, north]]))
        axes.ticklabel_format(style="plain", useOffset=False)
        axes.tick_params(labelsize=8)
        axes.tick_params("y", labelrotation=90)
        axes.locator_params(nbins=6)
    for shape, style in (
        (searched, {"label": tr("Searched"), "facecolor": (0, 0.45, 0.7, 0.1), "edgecolor": BLUE}),
        (no_heights, {"label": tr("No heights"), "facecolor": (1, 1, 1, 0.5), "edgecolor": "#aa3377", "hatch": "////"}),
    ):
        drawn = polygons_in(shapely.simplify(shape, size[0] / _PIXELS / 2))
        if not drawn.is_empty:
            axes.add_artist(patch_from_polygon(shapely.orient_polygons(drawn), linewidth=0.8, **style))
    axes.set(xlim=(west, east), ylim=(south, north))
    for each in (each for each in marks or () if len(each.points)):
        look: dict[str, Any] = {
            "markersize": 6 if len(each.points) < 500 else 2.5,
            "markeredgecolor": "k",
            "markeredgewidth": 0.5,
        }
        axes.plot(*each.points.T, each.marker, color=each.colour, label=f"{each.name} ({len(each.points)})", **look)
    _number(axes, marks or (), points_per_unit=7 * 72 / size[0])
    scale_and_north(axes, size[0] * unit)
    if (keys := axes.get_legend_handles_labels())[0]:
        figure.legend(*keys, loc="lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def _shade(axes: Axes, dem: Dem, corners: Array) -> None:
    coarse = dem.coarsened(float(np.ptp(corners[:, 0])) * metres_per_unit(dem.grid.crs) / _PIXELS)
    whole = Window.around(*coarse.grid.map_to_cells(corners)).overlap(coarse.grid.window)
    if whole.is_empty:
        return
    cells_in_one = (coarse.cell / dem.cell) ** 2
    side = max(int(1024 / math.sqrt(cells_in_one)), 8)
    windows = [each for each in whole.split(side) if coarse.may_have_data(each)]
    if len(windows) * side**2 * cells_in_one > _MOST_CELLS:
        return
    heights = np.full((whole.rows, whole.cols), np.nan, dtype=np.float32)
    for window, values in zip(windows, in_threads(coarse.read, windows), strict=True):
        heights[window.inside(whole)] = values
    shade = hillshade(Patch.of(heights, coarse.cell), elevation=45).values
    if np.isfinite(shade).any():
        dark, light = np.nanquantile(shade, [0.01, 0.99])
        (west, north), _, (east, south), _ = coarse.grid.clipped(whole).corners
        # The darkest ground stays grey, so that marks show on it.
        limits = {"vmin": dark - 0.6 * (light - dark), "vmax": light + 0.01}
        axes.imshow(shade, cmap="gray", extent=(west, east, south, north), aspect="auto", **limits)


def _number(axes: Axes, marks: Sequence[Marks], points_per_unit: float) -> None:
    """Give each site its number where there is room for it."""
    numbered = [pair for each in marks for pair in zip(each.numbers, each.points, strict=False)]
    if len(numbered) > _MOST_NUMBERS:
        return
    taken = np.concatenate([np.empty((0, 2)), *(each.points for each in marks)]) * points_per_unit
    for number, point in numbered:
        gaps = np.abs((point * points_per_unit + _NUMBER_PLACES)[:, None] - taken)
        sites = len(taken) - len(axes.texts)
        room = np.where(np.arange(len(taken))[:, None] < sites, 0.7 * _NUMBER_SIZE, _NUMBER_SIZE)
        is_free = (gaps >= room).any(axis=2).all(axis=1)
        if is_free.any():
            place = _NUMBER_PLACES[is_free.argmax()]
            taken = np.vstack([taken, point * points_per_unit + place])
            x, y = point + place / points_per_unit
            axes.text(x, y, str(number), size=7, ha="center", va="center", path_effects=HALO)
