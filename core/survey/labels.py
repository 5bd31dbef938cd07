"""Known sites, as users record them."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

import numpy as np
import shapely
from pyproj import CRS

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import find_name, plain_name
from fieldwalker.common.verdicts import (
    ACCEPTED,
    ORIGIN_FIELD,
    REJECTED,
    SEARCH_FIELD,
    TYPE_FIELD,
    UNSURE,
    VERDICT_FIELD,
)
from fieldwalker.core.arrays import Array, Geometries
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.crs import describe_place, metres_per_unit
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.sources import VectorInput, vector_source
from fieldwalker.core.geo.vectors import (
    Features,
    column_names,
    distinct_values,
    find_column,
    is_blank,
    read_features,
    value_names,
)
from fieldwalker.core.survey.merging import is_drawn

# In metres. Labels closer than the first are one site; parts closer than the second are one outline.
_SAME_SITE = 1.0
_SAME_OUTLINE = 10.0

_Rows = TypeVar("_Rows", bound=Features)


def is_reviewed(vector: VectorInput) -> bool:
    """Whether a layer has verdicts from the review panel."""
    if find_column(vector, VERDICT_FIELD) is None:
        return False
    verdicts = {plain_name(str(each)) for each in distinct_values(vector, VERDICT_FIELD)}
    return not verdicts.isdisjoint((ACCEPTED, REJECTED, UNSURE))


def fields_among(vector: VectorInput, *names: str) -> list[str]:
    """Those of the names that the layer has as fields."""
    own = column_names(vector)
    return [name for name in names if find_name(name, own)]


def class_names(rows: Features, field: str = "class") -> Array:
    """Each row's type as a reviewer gave it, or else its class. The name is empty if it has neither."""
    names = np.full(len(rows), "", dtype=object)
    types = rows.column(TYPE_FIELD) if rows.column(VERDICT_FIELD) is not None else None
    for column in (rows.column(field), types):
        if column is not None:
            names = np.where(is_blank(column), names, np.array(value_names(column), dtype=object))
    return names


def read_labels(
    vector: VectorInput, columns: Collection[str] = (), verdicts: Collection[str] = (ACCEPTED,)
) -> Features:
    """One point or polygon per site, in a CRS in metres.

    Of a reviewed layer, only the rows with one of the `verdicts` count; the empty one stands for none. A row that
    was drawn is accepted until it gets a verdict.
    """
    source = vector_source(vector)
    has_verdicts = is_reviewed(source)
    of_review = fields_among(source, VERDICT_FIELD, SEARCH_FIELD, ORIGIN_FIELD) if has_verdicts else []
    rows = those_in_metres(read_features(source, {*columns, *of_review}), source)
    if has_verdicts:
        given = np.array(value_names(rows.columns[VERDICT_FIELD]), dtype=object)
        rows = rows[np.isin(np.where((given == "") & is_drawn(rows), ACCEPTED, given), list(verdicts))]
    if np.any(shapely.get_dimensions(rows.shapes) == 1):
        raise FieldwalkerError(tr("{} contains lines. Give sites as points or polygons.").format(source))
    labels = one_row_per_site(rows)
    centres = shapely.points(labels.centres)
    first, second = shapely.STRtree(centres).query(centres, "dwithin", _SAME_SITE)
    repeats = np.unique(second[first < second])
    if len(repeats):
        log.info(
            tr("{}: some sites ({}) lie at the same place as another, and count once.").format(source, len(repeats))
        )
    return labels[np.setdiff1d(np.arange(len(labels)), repeats)]


def those_in_metres(rows: _Rows, layer: object) -> _Rows:
    """The rows of a layer in a CRS in metres, less any that it cannot hold. The log counts those."""
    rows = rows.in_metres()
    if (is_lost := ~np.isfinite(shapely.bounds(rows.shapes)).all(axis=1)).any():
        log.warning(tr("{}: some rows ({}) lie very far from the rest, and are left out.").format(layer, is_lost.sum()))
    return rows[~is_lost]


def one_row_per_site(rows: _Rows) -> _Rows:
    """Rows in metres, with each part of a row that holds several sites as a row of its own, after the others."""
    # A mound cut by a road is one site in two parts; a dissolved layer is many sites in one row.
    whole = shapely.get_num_geometries(rows.shapes) == 1
    outlines = ~whole & (shapely.get_dimensions(rows.shapes) == 2)
    whole[outlines] = shapely.get_num_geometries(shapely.buffer(rows.shapes[outlines], _SAME_OUTLINE / 2)) == 1
    parts, row_of = shapely.get_parts(rows.shapes[~whole], return_index=True)
    sites = rows[np.concatenate([np.flatnonzero(whole), np.flatnonzero(~whole)[row_of]])]
    return replace(sites, shapes=np.concatenate([rows.shapes[whole], parts]))


def keep_searched(labels: Features, searched: Array, place: Array, place_crs: CRS | None) -> Features:
    """The labels that `searched` marks; the rest are counted in the log. `place` shows where the search was."""
    if not len(labels):
        raise FieldwalkerError(tr("The layer of sites has no points or polygons. Check its filter and selection."))
    if not searched.any():
        raise FieldwalkerError(
            tr(
                "None of the {} sites lies on the searched ground. The sites are around {} and the search around "
                "{}. Check the CRS of the sites' layer."
            ).format(len(labels), describe_place(labels.centres, labels.crs), describe_place(place, place_crs))
        )
    if not searched.all():
        log.warning(
            tr("{} of {} sites lie outside the searched ground and are left out.").format(
                np.sum(~searched), len(labels)
            )
        )
    return labels[searched]


def with_area(shapes: Geometries, radii: Array | float, dem: Dem) -> Geometries:
    """Geometries on the working grid as polygons: points grow by their radii in metres."""
    discs = shapely.buffer(shapes, radii / metres_per_unit(dem.grid.crs))
    return np.where(shapely.area(shapes) > 0, shapes, discs)


def rows_on_dem(shapes: Geometries, dem: Dem, features: Features) -> Array:
    """Which of the features' `shapes` on the working grid meet the DEM. Refuse them if none does.

    They come in the file's order, so that each block is unpacked once.
    """
    on_dem = np.flatnonzero(shapely.intersects(shapes, shapely.Polygon(dem.grid.corners)))
    if len(shapes) and not len(on_dem):
        text = tr(
            "None of the {} features lies on the DEM. They are around {} and the DEM around {}. Check the CRS of each."
        )
        places = describe_place(features.centres, features.crs), describe_place(dem.band.grid.corners, dem.crs)
        raise FieldwalkerError(text.format(len(shapes), *places))
    rows, cols = dem.grid.map_to_cells(shapely.bounds(shapes[on_dem])[:, :2])
    return np.asarray(on_dem[np.lexsort((cols, rows // 256))])
