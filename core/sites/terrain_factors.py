"""From a DEM file to the terrain factors for site prediction."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.terrain_words import ASPECT, DEVIATION, ELEVATION, SLOPE, TO_WATER
from fieldwalker.core.arrays import Array, Booleans, Heights
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.masks import Mask, open_mask
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput
from fieldwalker.core.geo.surfaces import InMemory
from fieldwalker.core.geo.tiling import map_to_input_grid
from fieldwalker.core.geo.whole_grid import part_of, read_whole
from fieldwalker.core.parameters import Length, Preset, checked
from fieldwalker.core.results import Result
from fieldwalker.core.sites.slope_position import POSITIONS
from fieldwalker.core.sites.streams import DrainedArea
from fieldwalker.core.sites.walking_time import target_cells
from fieldwalker.core.terrain.circles import Circles, WeissPositions
from fieldwalker.core.terrain.drainage import StreamNetwork
from fieldwalker.core.terrain.gradient import aspect_degrees, slope_degrees
from fieldwalker.core.terrain.walking import walking_hours
from fieldwalker.core.terrain.water import open_water, water_levels

# Radii of the deviation from mean elevation, in metres. Those that the DEM cannot show are left out.
# Radii that lie closer, or one near the slope position's, would be strongly correlated.
_SCALES = (20, 100, 1000)
_BYTES_PER_CELL = 22


@checked
def site_factors(
    dem: RasterInput,
    output: AnyPath,
    *,
    preset: Preset = "default",
    streams: VectorInput | None = None,
    mask: AreaInput | None = None,
    min_area: DrainedArea | None = None,
    radius: Length = 300.0,
) -> Result:
    """Write walking time to water, slope, slope position, aspect and elevation, as factors for site prediction.

    Each is a band that says how it is to be classed. Open water and the ground outside `mask` are nodata, but still
    count as the surroundings of other cells. The whole DEM is held in memory, at 22 bytes a cell.

    Args:
        dem: A terrain model.
        output: The GeoTIFF to write.
        preset: `paper` gives the five factors of Abou Diwan (2025) with that paper's classes. `default` adds the
            deviation from mean elevation at up to three scales.
        streams: Lines, polygons or points of water. If None, streams are derived from the DEM.
        mask: Polygons, or a raster that is 0 or nodata outside the area. If None, the whole DEM is used.
        min_area: The km² that a derived stream drains at least. If None, it is the mean over all cells.
        radius: The radius of the slope position, in metres.

    Returns:
        Without `output`, a band for each factor as an array. With it, a `Result` without figures.

    Example:
        fw.site_factors("dem.tif", "factors.tif", radius=50)
    """
    with open_dem(dem) as terrain, Outputs(terrain, streams, mask) as outputs:
        draft = outputs.file(output)
        with open_mask(mask, terrain.grid) as inside, stage(0, 0.05):
            heights = read_whole(terrain, _BYTES_PER_CELL)
            counted, sample = _counted_cells(terrain, heights, inside)
        with stage(0.05, 0.3):
            if streams:
                water = target_cells(streams, terrain, heights)
            else:
                water = StreamNetwork.of(heights, terrain.cell, min_area, counted).is_stream
        with stage(0.3, 0.6):
            factors = TerrainFactors.of(terrain, heights, counted, water, preset=preset, radius=radius)
        with stage(0.6, 1):
            # Slope position and aspect must not be interpolated.
            blocks = map_to_input_grid(factors.terrain, factors.read, halo=1, size=512, discrete=[2, 3])
            write_geotiff(draft, terrain.band.grid, blocks, factors.labels)
    low, high = np.quantile(sample, [0.02, 0.98]).tolist()
    return Result(legends={"output": Legend(low, high, bands=(5,))})


def _counted_cells(terrain: Dem, heights: Heights, inside: Mask) -> tuple[Booleans, Heights]:
    """The cells in the mask that are not open water, and a sample of all the heights in the mask."""
    counted = np.isfinite(heights) & inside(terrain.grid.window.grown(1))
    if not counted.any():
        raise FieldwalkerError(tr("The area covers no cell of {}. Check its CRS.").format(terrain.name))
    sample = heights[counted][:: int(counted.sum()) // 100_003 + 1]
    if terrain.checked and (is_water := counted & open_water(heights, water_levels(sample))).any():
        log.info(
            tr(
                "{:.1%} of the area is exactly level, like open water, and is left out. To keep it, switch off "
                "CHECK_DEM."
            ).format(is_water.sum() / counted.sum())
        )
        counted &= ~is_water
    return counted, sample


@dataclass(frozen=True)
class TerrainFactors:
    """The factors of the `counted` cells of a DEM that is in memory. `circles` are by their radius in metres."""

    terrain: Dem
    counted: Booleans
    hours_to_water: Array
    positions: WeissPositions
    circles: dict[int, Circles]
    preset: str

    @classmethod
    def of(
        cls, terrain: Dem, heights: Heights, counted: Booleans, water: Booleans, *, preset: str, radius: float
    ) -> Self:
        """Do the work that needs the whole grid. The arrays have the rim of `read_whole`'s."""
        with stage(0, 0.7):
            hours = walking_hours(heights, terrain.cell, water)
        # An islet has no stream to walk to, but it must not drop out of the model for that.
        hours[np.isnan(hours) & counted] = np.nanmax(hours)
        terrain = replace(terrain, surface=InMemory(heights[1:-1, 1:-1], terrain.grid))
        with stage(0.7, 1):
            positions = WeissPositions(terrain, radius, lambda window: part_of(counted, window) > 0)
        width = min(terrain.grid.rows, terrain.grid.cols) * terrain.cell
        scales = () if preset == "paper" else _SCALES
        with stage(1, 1):
            circles = {scale: Circles(terrain, scale) for scale in scales if terrain.cell <= scale <= width / 2}
        return cls(terrain, counted, hours, positions, circles, preset)

    @property
    def labels(self) -> list[BandLabel]:
        """What each band of `read` holds."""
        is_paper = self.preset == "paper"
        return [
            BandLabel(TO_WATER, "h", classing="equal" if is_paper else ""),
            BandLabel(SLOPE, "degrees", classing="log-jenks" if is_paper else ""),
            POSITIONS,
            BandLabel(ASPECT, "degrees", classing="compass"),
            BandLabel(ELEVATION, "m", classing="equal" if is_paper else ""),
            *(BandLabel(f"{DEVIATION}, {scale} m", "standard deviations") for scale in self.circles),
        ]

    def read(self, window: Window, heights_of: Callable[[Window], Heights]) -> Array:
        """A band per factor."""
        patch = Patch(heights_of, window, self.terrain.grid.window, self.terrain.cell)
        bands = [
            part_of(self.hours_to_water, window),
            slope_degrees(patch),
            self.positions.classes(patch),
            aspect_degrees(patch),
            patch.heights(0),
            *(circles.deviation(patch) for circles in self.circles.values()),
        ]
        return np.where(part_of(self.counted, window) > 0, np.array(bands, dtype=np.float32), np.float32(np.nan))
