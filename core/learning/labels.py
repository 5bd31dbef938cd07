"""Known sites, as users record them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import shapely
from pyproj import CRS

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.crs import describe_place
from fieldwalker.core.geo.sources import VectorInput, vector_source
from fieldwalker.core.geo.vectors import Features, read_features

# In metres. Labels closer than the first are one site; parts closer than the second are one outline.
_SAME_SITE = 1.0
_SAME_OUTLINE = 10.0


def read_labels(vector: VectorInput, columns: Collection[str] = ()) -> Features:
    """One point or polygon per site, in a CRS in metres."""
    source = vector_source(vector)
    rows = read_features(source, columns).in_metres()
    if np.any(shapely.get_dimensions(rows.shapes) == 1):
        raise FieldwalkerError(f"{source} holds lines. Give sites as points or polygons.")
    labels = _one_row_per_site(rows)
    centres = shapely.points(labels.centres)
    first, second = shapely.STRtree(centres).query(centres, "dwithin", _SAME_SITE)
    repeats = np.unique(second[first < second])
    if len(repeats):
        log.info(f"{source}: {len(repeats)} label(s) repeat the place of another and count once.")
    return labels[np.setdiff1d(np.arange(len(labels)), repeats)]


def _one_row_per_site(rows: Features) -> Features:
    # A mound cut by a road is one site in two parts; a dissolved layer is many sites in one row.
    whole = shapely.get_num_geometries(rows.shapes) == 1
    outlines = ~whole & (shapely.get_dimensions(rows.shapes) == 2)
    whole[outlines] = shapely.get_num_geometries(shapely.buffer(rows.shapes[outlines], _SAME_OUTLINE / 2)) == 1
    parts, row_of = shapely.get_parts(rows.shapes[~whole], return_index=True)
    return Features.joined([rows[whole], replace(rows[~whole][row_of], shapes=parts)])


def keep_searched(labels: Features, searched: Array, place: Array, place_crs: CRS | None) -> Features:
    """The labels that `searched` marks; the rest are counted in the log. `place` shows where the search was."""
    if not len(labels):
        raise FieldwalkerError("The labels layer has no points or polygons. Check its filter and selection.")
    if not searched.any():
        raise FieldwalkerError(
            f"None of the {len(labels)} labels lies on the searched ground. The labels are around "
            f"{describe_place(labels.centres, labels.crs)} and the search around {describe_place(place, place_crs)}. "
            "Check the labels layer's CRS."
        )
    if not searched.all():
        log.warning(f"{np.sum(~searched)} of {len(labels)} labels lie off the searched ground and are left out.")
    return labels[searched]
