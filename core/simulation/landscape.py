"""A sample landscape with known mounds, to learn and to test on."""

from typing import Annotated

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS

from fieldwalker.common.contents import HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.ranges import check_range
from fieldwalker.common.staging import AnyPath, staged
from fieldwalker.core.feedback import log, progress
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Grid
from fieldwalker.core.geo.layer_target import staged_layer
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.parameters import Range, Seed, checked
from fieldwalker.core.results import Result
from fieldwalker.core.simulation.ground import countryside
from fieldwalker.core.simulation.kinds import KINDS, LOOK_ALIKES
from fieldwalker.core.simulation.planting import Specimen, plant, scatter

# Open Atlantic, so that nobody takes the sample for a real place.
_CRS, _WEST, _SOUTH = 32627, 500_000, 5_300_000
_MOST_CELLS = 3000
MOUND_LOOK_ALIKES = [LOOK_ALIKES[name] for name in ("rock_outcrop", "spoil_heap", "hummock")]
_LOOK_ALIKES_PER_KM2 = 50


@checked
def sample_landscape(
    output: AnyPath,
    labels: AnyPath | None = None,
    *,
    size: float = 1500.0,
    cell_size: Annotated[float, Range(0.25, 5)] = 1.0,
    count: Annotated[int, Range(0, 10_000)] = 40,
    seed: Seed = 1,
) -> Result:
    """Write a square DEM, `size` metres wide, with `count` burial mounds among look-alikes, and their outlines."""
    check_range("SIZE", size, 200, _MOST_CELLS * cell_size)
    protect_inputs([], [output, labels])
    rng = np.random.default_rng(seed)
    side = round(size / cell_size)
    heights, clear = countryside(side, cell_size, rng)
    progress(0.7)

    look_alikes = round(_LOOK_ALIKES_PER_KM2 * (size / 1000) ** 2)
    kinds = [KINDS["mound"]] * count + [MOUND_LOOK_ALIKES[index % 3] for index in range(look_alikes)]
    specimens = [Specimen.draw(kind, rng) for kind in kinds]
    placed = scatter(clear, cell_size, specimens, rng)
    if len(placed) < count:
        raise FieldwalkerError(tr("Only {} of {} mounds fit. Lower COUNT or raise SIZE.").format(len(placed), count))
    outlines = [plant(heights, cell_size, specimen, *spot) for specimen, spot in zip(specimens, placed, strict=False)]

    grid = Grid(CRS.from_epsg(_CRS), Affine(cell_size, 0, _WEST, 0, -cell_size, _SOUTH + side * cell_size), side, side)
    shapes = np.array(
        [shapely.Polygon(grid.cells_to_map(*outline.T[::-1])) for outline in outlines[:count]], dtype=object
    )
    diameters = np.round([2 * specimen.radius for specimen in specimens[:count]], 1)
    mounds = Features(shapes, {"class": np.full(count, "mound", dtype=object), "diameter": diameters}, grid.crs)
    with staged(output) as draft:
        write_geotiff(draft, grid, [(grid.window, heights)], [BandLabel(unit="m")], content=HEIGHTS)
        if labels is not None:
            with staged_layer(labels) as target:
                target.write([mounds], "Polygon")
    log.info(
        tr("Planted {} mounds and {} look-alikes in {:.3g} km².").format(count, len(placed) - count, (size / 1000) ** 2)
    )
    return Result(mound_count=count)
