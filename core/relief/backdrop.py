"""A relief picture for reading a map by: a VAT of some of the ground, with a contrast that suits it."""

from functools import partial
from pathlib import Path

import numpy as np
import shapely

from fieldwalker.common.contents import CAPTION_TAG, PICTURE
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.terrain_words import terrain_words
from fieldwalker.core.arrays import Geometries
from fieldwalker.core.feedback import log, progress
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.geotiff import GeoTiffWriter
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.relief.rendering import Canvas, Rendering
from fieldwalker.core.relief.shading import slope
from fieldwalker.core.relief.vat import terrain_for, vat

# Metres of ground that are drawn round the shapes, for context.
_MARGIN = 100.0
_BLOCK = 512
_SAMPLES = 100


def write_backdrop(path: Path, dem: Dem, shapes: Geometries, terrain: str = "auto") -> Legend:
    """Write an 8-bit GeoTIFF of the ground on and round some shapes, which lie on the working grid's map."""
    margin = _MARGIN / metres_per_unit(dem.grid.crs)
    around = shapely.buffer(shapely.simplify(shapely.get_parts(shapes), margin / 4), margin, quad_segs=2)
    corners = np.reshape(shapely.total_bounds(around), (2, 2))
    whole = Window.around(*dem.grid.map_to_cells(corners)).overlap(dem.grid.window)
    tree = shapely.STRtree(around)

    def is_wanted(window: Window) -> bool:
        ground = shapely.Polygon(dem.grid.clipped(window).corners)
        return bool(len(tree.query(ground, "intersects"))) and dem.may_have_data(window)

    # Large blocks first, so that the empty reaches of a region cost next to nothing.
    regions = filter(is_wanted, whole.split(32 * _BLOCK))
    windows = [each for region in regions for each in region.split(_BLOCK) if is_wanted(each)]
    windows = windows or [Window(whole.top, whole.left, 1, 1)]
    if terrain == "auto":
        terrain = _terrain_of(dem, windows)
        log.info(tr("The relief is drawn for this kind of terrain: {}.").format(terrain_words()[terrain]))
    rendering = Rendering(Canvas(dem), partial(vat, terrain=terrain), eight_bit=True)

    with GeoTiffWriter(path, dem.grid.clipped(whole), content=PICTURE, tags={CAPTION_TAG: rendering.caption}) as writer:
        for done, (window, values) in enumerate(zip(windows, in_threads(rendering.of_window, windows), strict=True)):
            writer.write(window.moved(-whole.top, -whole.left), values)
            progress(done / len(windows))
    return rendering.legend


def _terrain_of(dem: Dem, windows: list[Window]) -> str:
    """By the slopes of small squares, as a walker would feel them. A laser's noise would make fine cells steep."""
    coarse, rng = dem.coarsened(3), np.random.default_rng(0)
    slopes = []
    for index in np.linspace(0, len(windows) - 1, _SAMPLES).round().astype(int):
        window = windows[index]
        place = dem.grid.pixels_to_map(window.origin + rng.random(2) * (window.cols, window.rows))
        row, col = coarse.grid.cells_under(place)
        square = Window(int(row), int(col), 1, 1).grown(2)
        slopes.append(slope(Patch(coarse.read, square, coarse.grid.window, coarse.cell)).values)
    return terrain_for(np.array(slopes))
