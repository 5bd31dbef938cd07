"""Sweeping ground in chips that are fixed to the map, so that no result depends on where a search begins."""

from fieldwalker.core.detection.teaching.lesson import Swept
from fieldwalker.core.detection.teaching.linear import Line
from fieldwalker.core.detection.teaching.shape_network import ShapeNetwork, image_of
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window

CHIP, MARGIN = 256, 48


def cores_over(window: Window, dem: Dem) -> list[Window]:
    """The squares of the lattice that a window touches."""
    first_row, first_col = dem.grid.anchor
    above, before = (window.top + first_row) % CHIP, (window.left + first_col) % CHIP
    rows, cols = (-(-length // CHIP) * CHIP for length in (window.rows + above, window.cols + before))
    return Window(window.top - above, window.left - before, rows, cols).split(CHIP)


def swept_round(core: Window, network: ShapeNetwork, sweep: Line, dem: Dem) -> Swept:
    """A sweep of a square with its margin."""
    image = image_of(dem, core.grown(MARGIN))
    return Swept.of(core.grown(MARGIN), image, network.sweep(image[None]), 0, sweep)
