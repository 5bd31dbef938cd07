"""What a reader must know of the ground that a search could not see well."""

from fieldwalker.common.language import tr
from fieldwalker.core.geo.dem import Dem

_FINE_STEP, _MOST_UNSEEN = 0.07, 0.01


def coverage_remarks(dem: Dem, km2: float, has_mask: bool) -> list[str]:
    """Sentences for the log and the report, on missing and on rounded heights."""
    remarks, extent = [], dem.grid.rows * dem.grid.cols * dem.cell**2 / 1e6
    # A resampled grid has empty corners of its own.
    if not has_mask and dem.grid.crs == dem.crs and km2 < (1 - _MOST_UNSEEN) * extent - _rim_km2(dem):
        remarks.append(
            tr("{:.0%} of the DEM's rectangle has no heights. That ground was not searched.").format(1 - km2 / extent)
        )
    if dem.height_step > _FINE_STEP:
        remarks.append(
            tr(
                "The heights come in steps of {:g} m, so low earthworks are more often missed. In a test on real "
                "mounds, steps of 0.1 m lost 2 of the 30 that were found, and steps of 0.2 to 0.25 m lost 5."
            ).format(dem.height_step)
        )
    return remarks


def _rim_km2(dem: Dem) -> float:
    return 2 * (dem.grid.rows + dem.grid.cols) * dem.cell**2 / 1e6
