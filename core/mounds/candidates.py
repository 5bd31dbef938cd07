"""From a DEM to mound candidates with their variables."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from typing import Annotated

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.ranges import check_range
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.verdicts import SEARCH_FIELD
from fieldwalker.core.feedback import log, progress, stage
from fieldwalker.core.geo.band import Band, open_band
from fieldwalker.core.geo.crs import convert_points
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.exclusion import Exclusion
from fieldwalker.core.geo.layer_target import layer_target, staged_layer_if_given
from fieldwalker.core.geo.sources import RasterInput, VectorInput, paths_of, raster_source
from fieldwalker.core.geo.spool import Spool
from fieldwalker.core.geo.surfaces import Surface, aligned
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.morphometry.layers import MEANINGS, Layers, layer_names
from fieldwalker.core.mounds.attachments import Attachments
from fieldwalker.core.mounds.method import Findings, Method
from fieldwalker.core.mounds.paper_method import PaperMethod
from fieldwalker.core.mounds.presets import METHODS, working_dem
from fieldwalker.core.mounds.relief_method import ReliefMethod
from fieldwalker.core.parameters import Clearance, OneOf, Range, TileSize, checked
from fieldwalker.core.results import Result
from fieldwalker.core.survey.coverage import coverage_remarks
from fieldwalker.core.survey.footprint import Seen, footprint, seen_in
from fieldwalker.core.survey.search import Search, Searched
from fieldwalker.core.survey.survey_file import replace_layer

# With all other variables, a GeoPackage's 2,000 columns have room for these.
_MOST_RASTERS = 40


@checked
def find_candidates(
    dem: RasterInput,
    output: AnyPath,
    *,
    preset: Annotated[str, OneOf(METHODS)] = "default",
    min_diameter: float = 10.0,
    max_diameter: float = 40.0,
    min_height: float = 0.15,
    exclude: VectorInput | None = None,
    exclude_distance: Clearance = 0.0,
    cell_size: Annotated[float, Range(0.05, 100)] | None = None,
    peak_window: int = 3,
    min_area: float = 100.0,
    max_area: float = 5000.0,
    variables: Annotated[Sequence[str] | str, OneOf(["all"], MEANINGS)] | None = None,
    rasters: Sequence[RasterInput] | None = None,
    extra_shapes: bool = False,
    peaks: AnyPath | None = None,
    tile_size: TileSize | None = None,
    scheduler: str | None = None,
) -> Result:
    """Write everything that could be a mound as polygons, with the variables that a forest learns from.

    The default preset uses the diameters and `min_height`; the paper's uses `peak_window` and the areas.
    Candidates within `exclude_distance` metres of a feature of `exclude` are dropped.
    Statistics of the terrain `variables` and of `rasters` within each outline are added to its variables.
    With a `scheduler`, the search runs on that Dask cluster.
    """
    method: Method = (
        PaperMethod(peak_window, *_short(min_area, max_area))
        if preset == "paper"
        else ReliefMethod(*_short(min_diameter, max_diameter, min_height))
    )
    with ExitStack() as stack:
        ground = working_dem(stack.enter_context(open_dem(dem, for_earthworks=True)), method, cell_size)
        own = [stack.enter_context(open_band(raster_source(raster))) for raster in rasters or ()]
        inputs = [*(file for band in (ground.band, *own) for file in band.files), *paths_of(exclude)]
        protect_inputs(inputs, [output, peaks])
        surfaces = _own_surfaces(own, ground)
        log.info(tr("Searching {} in cells of {:.3g} m.").format(ground.name, ground.cell))
        peaks_target = stack.enter_context(staged_layer_if_given(peaks, inputs))
        target = stack.enter_context(layer_target(output, inputs))
        target.refuse_to_lose_work()
        # Each row records the searched area, which is known only at the end.
        found, found_peaks = (
            Spool(stack.enter_context(tempfile.TemporaryFile(dir=target.draft.parent))) for _ in range(2)
        )
        exclusion = Exclusion.of_layer(exclude, ground.grid, exclude_distance) if exclude else None

        with stage(0, 0.1 if variables else 0):
            attachments = Attachments(Layers(ground, layer_names(variables or ()), tile_size), surfaces, extra_shapes)

        def examine(tile: Tile) -> tuple[Findings, Seen]:
            findings = method.examine(tile)
            seen = seen_in(np.isfinite(tile.values[tile.own]), tile.window, ground.grid)
            return findings._replace(candidates=attachments.attach(findings.candidates, tile)), seen

        counts: Counter[str] = Counter()
        kept, seen = 0, []
        tiles = map_tiles(ground, examine, method.halo(ground.cell), tile_size, scheduler=scheduler)
        with stage(0.1 if variables else 0, 0.8):
            for (candidates, left, tallies), tile_seen in tiles:
                allowed = candidates[exclusion.allows(candidates.shapes)] if exclusion else candidates
                found.add(allowed.to_crs(ground.crs))
                if peaks_target:
                    points = np.asarray(shapely.points(left[0]))
                    found_peaks.add(Features(points, {}, ground.grid.crs).to_crs(ground.crs))
                counts.update(dict(zip(method.steps, map(len, left), strict=True)) | tallies)
                counts[tr("candidates")] += len(candidates)
                kept += len(allowed)
                seen.append(tile_seen)

        settings = {"preset": preset, "cell_size": round(ground.cell, 3), **asdict(method)}  # type: ignore[call-overload]
        whole = footprint(seen, ground)
        shape = exclusion.taken_from(whole) if exclusion else whole
        km2 = sum(each.cells for each in seen) * ground.cell**2 / 1e6 * shape.area / whole.area
        searched = Searched.of(ground, settings, km2, shape)
        search = searched.search
        with stage(0.8, 1):
            target.write(_with_search(found, search), "Polygon")
            if peaks_target:
                peaks_target.write(found_peaks, "Point")
        target.refuse_to_lose_work()
        replace_layer(target, [searched], ground.crs)
        for remark in coverage_remarks(ground, km2, has_mask=bool(exclude)):
            log.info(remark)
    for step, count in counts.items():
        log.info(f"{count:,} {step}")
    if exclude:
        log.info(tr("{:,} candidates outside the exclusion layer").format(kept))
    log.info(tr("Searched {:.4g} km².").format(search.km2))
    return Result(candidate_count=kept, searched_km2=search.km2)


def _own_surfaces(bands: list[Band], dem: Dem) -> list[Surface]:
    check_range(tr("The number of bands in RASTERS"), len(bands), 0, _MOST_RASTERS)
    surfaces = []
    for number, band in enumerate(bands, start=1):
        if not shapely.Polygon(convert_points(band.grid.corners, band.grid.crs, dem.grid.crs)).intersects(
            shapely.Polygon(dem.grid.corners)
        ):
            raise FieldwalkerError(tr("{} does not overlap {}. Check its CRS.").format(band.name, dem.name))
        log.info(tr("The fields raster{}_* are of {}, band {}.").format(number, band.name, band.index))
        surfaces.append(
            aligned(band, dem.grid, nearest=bool(np.issubdtype(band.dataset.dtypes[band.index - 1], np.integer)))
        )
    return surfaces


def _short(*values: float) -> list[float]:
    # The settings travel in a text field, which a shapefile cuts at 254 characters.
    return [float(f"{value:.4g}") for value in values]


def _with_search(batches: Spool, search: Search) -> Iterator[Features]:
    for done, batch in enumerate(batches):
        progress(done / len(batches))
        yield batch.with_columns({SEARCH_FIELD: np.full(len(batch), search.text, dtype=object)})
