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
from fieldwalker.common.ranges import check_range
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.terrain_words import MEANINGS
from fieldwalker.core.feedback import log, progress, stage
from fieldwalker.core.geo.band import Band, open_band
from fieldwalker.core.geo.crs import convert_points
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.exclusion import Exclusion
from fieldwalker.core.geo.layer_target import LayerTarget, layer_target
from fieldwalker.core.geo.masks import open_mask
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput, raster_source
from fieldwalker.core.geo.spool import Spool
from fieldwalker.core.geo.surfaces import Surface, aligned
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.morphometry.layers import Layers, layer_names
from fieldwalker.core.mounds.detectors import CandidateDetector
from fieldwalker.core.mounds.extra_variables import ExtraVariables
from fieldwalker.core.mounds.method import Method
from fieldwalker.core.mounds.paper_method import PaperMethod
from fieldwalker.core.mounds.presets import METHODS, working_dem
from fieldwalker.core.mounds.relief_method import ReliefMethod
from fieldwalker.core.parameters import Clearance, OneOf, Range, TileSize, checked
from fieldwalker.core.results import Result
from fieldwalker.core.survey.detections import with_record
from fieldwalker.core.survey.record import Searched
from fieldwalker.core.survey.search import Search
from fieldwalker.core.survey.survey_file import replace_layer

# With all other variables, a GeoPackage's 2,000 columns have room for these.
_MOST_RASTERS = 40


@checked
def find_candidates(
    dem: RasterInput,
    output: AnyPath,
    *,
    preset: Annotated[str, OneOf(METHODS)] = "default",
    min_diameter: Annotated[float, Range(1, 500)] = 10.0,
    max_diameter: Annotated[float, Range(1, 6000)] = 40.0,
    min_height: Annotated[float, Range(0.02, 50)] = 0.15,
    mask: AreaInput | None = None,
    exclude: VectorInput | None = None,
    exclude_distance: Clearance = 0.0,
    cell_size: Annotated[float, Range(0.05, 100)] | None = None,
    peak_window: Annotated[int, Range(3, 101)] = 3,
    min_area: Annotated[float, Range(0, 1e5)] = 100.0,
    max_area: Annotated[float, Range(1, 1e5)] = 5000.0,
    variables: Annotated[Sequence[str], OneOf(["all"], MEANINGS)] | None = None,
    rasters: Sequence[RasterInput] | None = None,
    extra_shapes: bool = False,
    peaks: AnyPath | None = None,
    tile_size: TileSize | None = None,
    scheduler: str | None = None,
) -> Result:
    """Outline everything that could be a mound, with the variables that a forest learns from.

    A search that was stopped goes on where it was, unless it has terrain `variables`.

    Args:
        dem: A terrain model.
        output: A layer for the candidates.
        preset: Rises of the local relief, or the convexity segments of Niculiță (2020).
        min_diameter, max_diameter, min_height: The mounds that the default preset seeks, in metres.
        mask: Polygons that a candidate must touch, or a raster that is neither 0 nor nodata at its centre.
        exclude, exclude_distance: Features to keep clear of, and by how many metres.
        cell_size: The metres to which a finer DEM is averaged. If None, the preset chooses.
        peak_window: For the paper's preset, the odd width in cells of the square in which a peak is highest.
        min_area, max_area: For the paper's preset, the segments to keep, in m².
        variables: Terrain variables, each of which adds 26 statistics within the outline.
        rasters: Your own, each of which adds 26 statistics. Keep their order between training and searching.
        extra_shapes: Whether to add the paper's six other measures of shape.
        peaks: A layer for all peaks, before any is dropped.
        tile_size: In cells. Smaller tiles need less memory, and give the same result.
        scheduler: The address of a Dask cluster to search on.

    Returns:
        The figures `candidate_count` and `searched_km2`.

    Example:
        fw.find_candidates("dem.tif", "candidates.gpkg", min_diameter=10, max_diameter=30)
    """
    method: Method
    if preset == "paper":
        method = PaperMethod(peak_window, *_shortened(min_area, max_area))
    else:
        method = ReliefMethod(*_shortened(min_diameter, max_diameter, min_height))
    with ExitStack() as opened:
        terrain = working_dem(opened.enter_context(open_dem(dem, for_earthworks=True)), method, cell_size)
        own = [opened.enter_context(open_band(raster_source(raster))) for raster in rasters or ()]
        in_mask = opened.enter_context(open_mask(mask, terrain.grid))
        # The search ends last, so that its journal outlives a failure to write.
        last = opened.enter_context(ExitStack())
        outputs = opened.enter_context(Outputs(terrain, own, mask, exclude))
        peaks_target = outputs.layer(peaks)
        outputs.claim(output)
        target = outputs.enter_context(layer_target(output, outputs.inputs))
        target.refuse_to_lose_work()

        log.info(tr("Searching {} in cells of {:.3g} m.").format(terrain.name, terrain.cell))
        surfaces = _own_surfaces(own, terrain)
        with stage(0, 0.1 if variables else 0):
            extra = ExtraVariables(Layers(terrain, layer_names(variables or ()), tile_size), surfaces, extra_shapes)
        search = Search(
            CandidateDetector(method, terrain, extra, keeps_peaks=bool(peaks)),
            {"preset": preset, "cell_size": round(terrain.cell, 3), **asdict(method)},
            mask=in_mask,
            exclusion=Exclusion.of_layer(exclude, terrain.grid, exclude_distance) if exclude else None,
            tile_size=tile_size,
            scheduler=scheduler,
        )
        with stage(0.1 if variables else 0, 1):
            count, searched = _write_candidates(last.enter_context(search), target, peaks_target)
        # A review may have gone on meanwhile.
        target.refuse_to_lose_work()
        replace_layer(target, [searched], terrain.crs)
    for remark in search.remarks():
        log.info(remark)
    if mask:
        log.info(tr("Candidates in the area: {:,}.").format(count))
    elif exclude:
        log.info(tr("Candidates away from the features to avoid: {:,}.").format(count))
    log.info(tr("Searched {:.4g} km².").format(searched.record.km2))
    return Result(candidate_count=count, searched_km2=searched.record.km2)


def _write_candidates(search: Search, target: LayerTarget, peaks_target: LayerTarget | None) -> tuple[int, Searched]:
    """Each row records the searched area, which is known only at the end, so the rows wait on disk."""
    dem, count, counts = search.detector.dem, 0, Counter[str]()
    with (
        tempfile.TemporaryFile(dir=target.draft.parent) as candidates_file,
        tempfile.TemporaryFile(dir=target.draft.parent) as peaks_file,
    ):
        candidates, peaks = Spool(candidates_file), Spool(peaks_file)
        with stage(0, 0.8):
            for found in search.tiles():
                candidates.add(found.features)
                peaks.add(Features.of_points(found.peaks, dem.grid.crs).to_crs(dem.crs))
                counts.update(found.counts)
                count += len(found.features)
        searched = search.searched()

        def with_records() -> Iterator[Features]:
            for done, batch in enumerate(candidates):
                progress(0.8 + 0.2 * done / len(candidates))
                yield with_record(batch, searched)

        target.write(with_records(), "Polygon")
        if peaks_target:
            peaks_target.write(peaks, "Point")
    for step, left in counts.items():
        log.info(f"{step[0].upper()}{step[1:]}: {left}")
    return count, searched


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


def _shortened(*values: float) -> list[float]:
    # The settings travel in a text field, which a shapefile cuts at 254 characters.
    return [float(f"{value:.4g}") for value in values]
