"""Outlining and measuring features that the user has marked."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.verdicts import SEARCH_FIELD
from fieldwalker.core.arrays import Array, Geometries
from fieldwalker.core.feedback import log, progress
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.grid import Window, pixels_to_cells
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.parameters import Range, checked
from fieldwalker.core.results import Result
from fieldwalker.core.survey.detections import Detections, DetectionsInput, claim_copy
from fieldwalker.core.survey.labels import one_row_per_site, rows_on_dem, those_in_metres
from fieldwalker.core.survey.measurement import SIZE_FIELDS, former_altitudes, measure
from fieldwalker.core.survey.oval_fit import Oval, fit_at, fit_near

MEASURES = ("length", "width", "bearing", *SIZE_FIELDS, "altitude", "fit")

_VERTICES = 48
# In cells. A smaller object has too few of them for a shape, and a larger one is no single earthwork.
_LEAST_RADIUS, _MOST_RADIUS = 2.0, 600
# Below this share, the fit has found no more than the ground's own bumps.
_LEAST_EXPLAINED = 0.4
# In cells. It stands for a point that could not be outlined.
_RADIUS_OF_A_MARK = 0.5


@checked
def measure_features(
    dem: RasterInput,
    features: DetectionsInput,
    output: AnyPath | None = None,
    *,
    max_diameter: Annotated[float, Range(2, 300)] = 60.0,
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
        most_radius = max(max_diameter / 2 / terrain.cell, _LEAST_RADIUS)
        rows = rows_on_dem(placed, terrain, given)
        for done, row in enumerate(rows, start=1):
            marks = terrain.grid.map_to_pixels(shapely.get_coordinates(placed[row]))
            if found := _measured(marks, terrain, most_radius):
                outline, sizes = found
                values[row] = [sizes[name] for name in MEASURES]
                if outline is not None:
                    shapes[row] = shapely.Polygon(terrain.grid.pixels_to_map(outline))
            progress(done / len(rows))
        if len(rows) and np.isnan(values).all() and not _has_heights(placed[rows], terrain):
            text = tr("None of the {} features lies where {} has heights. Check the band and its nodata setting.")
            raise FieldwalkerError(text.format(len(given), terrain.name))
        measured = replace(given, shapes=shapes, crs=terrain.grid.crs).to_crs(given.crs or terrain.crs)
        ours = MEASURES if given.has_columns(MEASURES) else SIZE_FIELDS if given.has_columns([SEARCH_FIELD]) else ()
        measured = measured.beside_own(dict(zip(MEASURES, values.T, strict=True)), ours)
        write(measured)
    count = int(np.isfinite(values[:, 0]).sum())
    log.info(tr("Measured {:,} of {:,} features.").format(count, len(given)))
    if count < len(given):
        log.warning(tr("The others show no rise or hollow, lack heights or are too large. Their sizes are empty."))
    return Result(measured_count=count, detections=measured)


def _has_heights(shapes: Geometries, dem: Dem) -> bool:
    rows, cols = dem.grid.cells_under(shapely.get_coordinates(shapely.point_on_surface(shapes)))
    windows = (Window(row, col, 1, 1) for row, col in zip(rows.tolist(), cols.tolist(), strict=True))
    return any(np.isfinite(dem.read(window)).any() for window in windows)


def _measured(marks: Array, dem: Dem, most_radius: float) -> tuple[Array | None, dict[str, float]] | None:
    """A feature's fitted outline and its MEASURES. If nothing fits, a drawn outline is measured as an oval."""
    drawn = _oval_round(marks)
    is_point = drawn.short < _LEAST_RADIUS
    if drawn.long > _MOST_RADIUS:
        return None
    reach = 2 * (most_radius if is_point else drawn.long)
    tile = Tile.read(dem, Window.around(*pixels_to_cells(np.array([[drawn.x, drawn.y]]))), int(reach) + 4)
    fit = fit_at(drawn.x, drawn.y, tile, _LEAST_RADIUS, most_radius) if is_point else fit_near(drawn, tile)
    is_fitted = fit is not None and fit.explained >= _LEAST_EXPLAINED
    if is_point and not is_fitted:
        return None
    oval, explained = fit if fit and is_fitted else (drawn, 0)
    outline = oval.outline(_VERTICES)
    sizes = {name: float(each[0]) for name, each in measure(outline[None], tile).items()}
    if np.isnan(sizes["height"]):
        return None
    sizes |= {
        "length": round(2 * oval.long * dem.cell, 1),
        "width": round(2 * oval.short * dem.cell, 1),
        # Pixels run east and south, so their angles run clockwise from east.
        "bearing": round(np.degrees(oval.angle) + 90) % 180,
        "altitude": float(former_altitudes(outline[None], tile)[0]),
        "fit": round(explained, 2),
    }
    return outline if is_fitted else None, sizes


def _oval_round(marks: Array) -> Oval:
    """The oval in the smallest rectangle round some pixels."""
    origin = marks.mean(axis=0)
    rectangle = shapely.oriented_envelope(shapely.multipoints(marks - origin))
    if not rectangle.area:
        return Oval(origin[0], origin[1], 0, 0, 0)
    corners = shapely.get_coordinates(rectangle)[:4]
    short, long = sorted(np.diff(corners[:3], axis=0) @ [1, 1j], key=abs)
    x, y = origin + corners.mean(axis=0)
    return Oval(x, y, abs(long) / 2, abs(short) / 2, float(np.angle(long)))
