"""The terrain factors for site prediction, in one run."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath, staged
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.masks import open_mask
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput, paths_of
from fieldwalker.core.geo.surfaces import InMemory
from fieldwalker.core.geo.tiling import map_to_input_grid
from fieldwalker.core.geo.whole_grid import part_of, read_whole
from fieldwalker.core.parameters import (
    Preset,
    Range,
    checked,
)
from fieldwalker.core.relief.shading import slope
from fieldwalker.core.results import Result
from fieldwalker.core.sites.classing import FLAT_ASPECT
from fieldwalker.core.sites.slope_position import POSITIONS, SlopePosition
from fieldwalker.core.sites.surroundings import Surroundings
from fieldwalker.core.sites.walking_time import target_cells
from fieldwalker.core.sites.water import open_water, water_levels
from fieldwalker.core.terrain.drainage import drainage
from fieldwalker.core.terrain.gradient import gradient
from fieldwalker.core.terrain.walking import walking_hours

# Radii of the deviation from mean elevation, in metres. Those that the DEM cannot show are left out.
_SCALES = (30, 100, 300, 1000, 3000)
_BYTES_PER_CELL = 22


@checked
def site_factors(
    dem: RasterInput,
    output: AnyPath,
    *,
    preset: Preset = "default",
    streams: VectorInput | None = None,
    mask: AreaInput | None = None,
    min_area: float | None = None,
    radius: Annotated[float, Range(0, 100_000)] = 300.0,
) -> Result:
    """Write a band per factor, each marked with how it is to be classed. Water, and all outside `mask`, is context."""
    with ExitStack() as stack:
        ground = stack.enter_context(open_dem(dem))
        protect_inputs([*ground.band.files, *paths_of(streams, mask)], [output])
        draft = stack.enter_context(staged(output))
        with stage(0, 0.05):
            heights = read_whole(ground, _BYTES_PER_CELL)
        counted = np.isfinite(heights) & stack.enter_context(open_mask(mask, ground.grid))(ground.grid.window.grown(1))
        if not counted.any():
            raise FieldwalkerError(tr("The mask covers no cell of {}. Check its CRS.").format(ground.name))
        sample = heights[counted][:: int(counted.sum()) // 100_003 + 1]
        if ground.checked and (is_water := counted & open_water(heights, water_levels(sample))).any():
            log.info(
                tr(
                    "{:.1%} of the area is exactly level, as open water is, and is left out. To keep it, switch off "
                    "CHECK_DEM."
                ).format(is_water.sum() / counted.sum())
            )
            counted &= ~is_water
            del is_water
        with stage(0.05, 0.3):
            water = (
                target_cells(streams, ground, heights)
                if streams
                else drainage(heights, ground.cell, min_area, counted).is_stream
            )
        with stage(0.3, 0.5):
            hours = walking_hours(heights, ground.cell, water)
            # An islet has no stream to walk to, but it must not drop out of the model for that.
            hours[np.isnan(hours) & counted] = np.nanmax(hours)

        held = replace(ground, surface=InMemory(heights[1:-1, 1:-1], ground.grid))
        scales = _scales(held) if preset == "default" else []
        with stage(0.5, 0.6):
            position = SlopePosition(held, radius, lambda window: part_of(counted, window) > 0)
        with stage(0.6, 0.6):
            circles = [Surroundings(held, scale) for scale in scales]

        def bands(window: Window, read: Callable[[Window], Array]) -> Array:
            patch = Patch(read, window, held.grid.window, held.cell)
            deviations = [(read(window) - mean) / spread for mean, spread in (each.moments(window) for each in circles)]
            walk = part_of(hours, window)
            values = np.array(
                [walk, slope(patch).values, position.classes(window, read), _aspect(patch), read(window), *deviations],
                dtype=np.float32,
            )
            return np.where(part_of(counted, window) > 0, values, np.float32(np.nan))

        with stage(0.6, 1):
            blocks = map_to_input_grid(held, bands, halo=1, size=512, discrete=[2, 3])
            write_geotiff(draft, ground.band.grid, blocks, _labels(preset, scales))
    low, high = np.quantile(sample, [0.02, 0.98]).tolist()
    return Result(legends={"output": Legend(low, high, bands=(5,))})


def _scales(dem: Dem) -> list[int]:
    width = min(dem.grid.rows, dem.grid.cols) * dem.cell
    return [scale for scale in _SCALES if dem.cell <= scale <= width / 2]


def _aspect(patch: Patch) -> Array:
    east, north = (rise[1:-1, 1:-1] for rise in gradient(patch.heights(1), patch.cell))
    return np.where((east == 0) & (north == 0), FLAT_ASPECT, np.degrees(np.arctan2(-east, -north)) % 360)


def _labels(preset: str, scales: list[int]) -> list[BandLabel]:
    is_paper = preset == "paper"
    return [
        BandLabel("Walking time to water", "h", classing="equal" if is_paper else ""),
        BandLabel("Slope", "degrees", classing="log-jenks" if is_paper else ""),
        POSITIONS,
        BandLabel("Aspect", "degrees", classing="compass"),
        BandLabel("Elevation", "m", classing="equal" if is_paper else ""),
        *(BandLabel(f"Deviation from mean elevation, {scale} m") for scale in scales),
    ]
