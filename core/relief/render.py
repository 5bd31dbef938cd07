"""From a DEM file to a visualisation's file."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fieldwalker.common.ranges import check_choice
from fieldwalker.common.staging import AnyPath
from fieldwalker.core import core_function
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.parameters import Range, TileSize, checked
from fieldwalker.core.relief.catalogue import VISUALISATIONS
from fieldwalker.core.relief.picture import Picture
from fieldwalker.core.relief.picture_files import is_plain_picture, write_pictures
from fieldwalker.core.relief.rendering import Canvas, Rendering, Stretch
from fieldwalker.core.results import Result

Exaggeration = Annotated[float, Range(0.001, 1000)]
Limit = Annotated[float, Range(-1e6, 1e6)]
Cut = Annotated[float, Range(0, 49)]


@checked
def render(
    visualisation: Callable[..., Picture] | str,
    dem: RasterInput,
    output: AnyPath,
    *,
    exaggeration: Exaggeration = 1.0,
    eight_bit: bool = False,
    stretch_min: Limit | None = None,
    stretch_max: Limit | None = None,
    stretch_cut: Cut | None = None,
    tile_size: TileSize | None = None,
    **settings: Any,
) -> Result:
    """Write a visualisation on the DEM's own grid.

    Args:
        visualisation: A function of a `Patch`, the name of one, or its dotted path under `fieldwalker.core`.
        dem: A terrain model.
        output: A GeoTIFF to write, or a PNG or JPEG with a world file.
        exaggeration: The heights are multiplied by this first.
        eight_bit: Whether to map the stretch to 0 to 254, with 255 for nodata. PNG and JPEG always are.
        stretch_min, stretch_max: The least and the greatest value to show. If None, the usual ones.
        stretch_cut: Instead of the usual ones, those that leave out this percentage of the cells at each end.
        tile_size: In cells. Smaller tiles need less memory, and give the same result.
        settings: The visualisation's own.
    """
    if isinstance(visualisation, str) and "." not in visualisation:
        check_choice("VISUALISATION", visualisation, VISUALISATIONS)
        visualisation = VISUALISATIONS[visualisation]
    draw = partial(core_function(visualisation) if isinstance(visualisation, str) else visualisation, **settings)
    with open_dem(dem) as terrain, Outputs(terrain) as outputs, stage(0, 0.95):
        draft, stretch = outputs.file(output), Stretch(stretch_min, stretch_max, stretch_cut)
        canvas = Canvas(terrain, exaggeration, tile_size)
        rendering = Rendering(canvas, draw, eight_bit=eight_bit, as_seen=is_plain_picture(output), stretch=stretch)
        write_pictures([rendering], [draft])
    return Result(legends={"output": rendering.legend})
