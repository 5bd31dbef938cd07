"""Outlining and measuring features that the user has marked."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.verdicts import SEARCH_FIELD, SIZE_FIELDS, users_size_fields
from fieldwalker.core.arrays import Geometries
from fieldwalker.core.feedback import log, progress
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.parameters import Range, checked
from fieldwalker.core.results import Result
from fieldwalker.core.survey.detections import Detections, DetectionsInput, claim_copy
from fieldwalker.core.survey.labels import one_row_per_site, rows_on_dem, those_in_metres
from fieldwalker.core.survey.outlining import USUAL_MAX_DIAMETER, outlined

MEASURES = (*SIZE_FIELDS, "fit")

# In cells. It stands for a point that could not be outlined.
_RADIUS_OF_A_MARK = 0.5


@checked
def measure_features(
    dem: RasterInput,
    features: DetectionsInput,
    output: AnyPath | None = None,
    *,
    max_diameter: Annotated[float, Range(2, 300)] = USUAL_MAX_DIAMETER,
) -> Result:
    """Fit an outline to the rise or the hollow at each point or rough outline, and measure it.

    Args:
        dem: A terrain model.
        features: Points on the features, or rough outlines round them. Their fields are kept.
        output: A layer for the fitted outlines.
        max_diameter: The metres across of the largest feature that a point may stand for.

    Returns:
        `Detections` with `length`, `width`, `bearing`, `diameter`, `height`, `depth`, `volume`, `altitude` and `fit`.

    Example:
        measured = fw.measure_features("dem.tif", "labels.gpkg")
        print(measured["length"], measured["height"])
    """
    with open_dem(dem, for_earthworks=True) as terrain, Outputs(terrain, features) as outputs:
        write, given = claim_copy(outputs, output), Detections.of(features)
        given = one_row_per_site(those_in_metres(given, "FEATURES")).to_crs(given.crs)
        placed = given.to_crs(terrain.grid.crs).shapes
        shapes = np.where(shapely.area(placed) > 0, placed, shapely.buffer(placed, _RADIUS_OF_A_MARK * terrain.cell))
        values = np.full((len(given), len(MEASURES)), np.nan)
        rows = rows_on_dem(placed, terrain, given)
        fitted = in_threads(partial(outlined, dem=terrain, max_diameter=max_diameter), placed[rows])
        for done, (row, found) in enumerate(zip(rows, fitted, strict=True), start=1):
            if found:
                values[row] = [*found.sizes.values(), found.fit]
                shapes[row] = found.shape if found.shape.area else shapes[row]
            progress(done / len(rows))
        if len(rows) and np.isnan(values).all() and not _has_heights(placed[rows], terrain):
            text = tr("None of the {} features lies where {} has heights. Check the band and its nodata setting.")
            raise FieldwalkerError(text.format(len(given), terrain.name))
        measured = replace(given, shapes=shapes, crs=terrain.grid.crs).to_crs(given.crs or terrain.crs)
        of_a_search = set(SIZE_FIELDS) - set(users_size_fields(given.columns))
        ours = MEASURES if given.has_columns(MEASURES) else of_a_search if given.has_columns([SEARCH_FIELD]) else ()
        measured = measured.beside_own(dict(zip(MEASURES, values.T, strict=True)), ours)
        write(measured)
    count = int(np.isfinite(values[:, 0]).sum())
    log.info(tr("Measured {:,} of {:,} features.").format(count, len(given)))
    if count < len(given):
        log.warning(tr("The others show no rise or hollow, have no heights or are too large. Their sizes are empty."))
    return Result(measured_count=count, detections=measured)


def _has_heights(shapes: Geometries, dem: Dem) -> bool:
    rows, cols = dem.grid.cells_under(shapely.get_coordinates(shapely.point_on_surface(shapes)))
    windows = (Window(row, col, 1, 1) for row, col in zip(rows.tolist(), cols.tolist(), strict=True))
    return any(np.isfinite(dem.read(window)).any() for window in windows)
