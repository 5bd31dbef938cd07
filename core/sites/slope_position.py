"""From a DEM file to its slope positions."""

from collections.abc import Callable

from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.terrain_words import POSITION
from fieldwalker.core.arrays import Array, Heights
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.geotiff import class_bytes, write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.tiling import map_to_input_grid
from fieldwalker.core.parameters import Length, checked
from fieldwalker.core.results import Result
from fieldwalker.core.terrain.circles import WeissPositions

_NAMES = (tr("Valley"), tr("Lower slope"), tr("Flat"), tr("Middle slope"), tr("Upper slope"), tr("Ridge"))
POSITIONS = BandLabel(POSITION, classes=dict(enumerate(_NAMES, start=1)))


@checked
def slope_position(
    dem: RasterInput, output: AnyPath, difference: AnyPath | None = None, *, radius: Length = 300.0
) -> Result:
    """Class the ground as valley, lower slope, flat, middle slope, upper slope or ridge (Weiss 2001).

    The classes go by a cell's height above the mean of a circle, in standard deviations over the whole DEM.

    Args:
        dem: A terrain model.
        output: The GeoTIFF to write, with classes from 1 to 6.
        difference: A GeoTIFF to write of the height above the mean in metres, or None.
        radius: The radius of the circle, in metres.

    Returns:
        Without `output`, the classes as an array. With it, a `Result` without figures.

    Example:
        fw.slope_position("dem.tif", "position.tif", radius=50)
    """
    with open_dem(dem) as terrain, Outputs(terrain) as outputs:
        draft, difference_draft = outputs.file(output), outputs.file(difference)

        def on_patches(measure: Callable[[Patch], Array]) -> Callable[[Window, Callable[[Window], Heights]], Array]:
            return lambda window, read: measure(Patch(read, window, terrain.grid.window, terrain.cell))

        with stage(0, 0.4):
            positions = WeissPositions(terrain, radius)
        with stage(0.4, 0.7):
            blocks = map_to_input_grid(terrain, on_patches(positions.classes), halo=1, encode=class_bytes, discrete=[0])
            write_geotiff(draft, terrain.band.grid, blocks, [POSITIONS])
        if difference_draft:
            with stage(0.7, 1):
                blocks = map_to_input_grid(terrain, on_patches(positions.circles.difference), halo=0)
                label = BandLabel("Difference from mean elevation", "m")
                write_geotiff(difference_draft, terrain.band.grid, blocks, [label])
    spread = positions.spread
    log.info(tr("The difference from mean elevation has a standard deviation of {:.3g} m.").format(spread))
    return Result(legends={"output": POSITIONS.legend(), "difference": Legend(-2 * spread, 2 * spread)})
