"""Correcting a register's bias: sites are compared with ground that was looked at as much (Phillips et al. 2009)."""

import math

import numpy as np
from pyproj import CRS
from scipy.spatial import KDTree

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.band import open_band
from fieldwalker.core.geo.crs import convert_points
from fieldwalker.core.geo.sources import AreaInput, RasterSource, area_source
from fieldwalker.core.geo.surfaces import values_under
from fieldwalker.core.geo.vectors import read_features

_DRAWS, _FEWEST_PLACES = 30_000, 20
# Each record stands for the ground round it. Together they cover about this share of the area.
_COVERED = 0.1


def drawn_by_effort(effort: AreaInput, places: Array, crs: CRS | None, seed: int) -> Array:
    """Draw among places in metres, each as often as it was looked at, and return their indexes.

    `effort` is a layer of records, or a raster of weights.
    """
    source = area_source(effort)
    if isinstance(source, RasterSource):
        with open_band(source) as band:
            weights = np.fmax(values_under(convert_points(places, crs, band.grid.crs or crs), band), 0).astype(float)
        count = int(np.count_nonzero(weights))
    else:
        weights, count = _near_records(read_features(source).to_crs(crs).centres, places)
    if count < _FEWEST_PLACES:
        text = tr("EFFORT marks only {} places in the area, and at least {} are needed. Check its CRS.")
        raise FieldwalkerError(text.format(count, _FEWEST_PLACES))
    return np.random.default_rng(seed).choice(len(places), _DRAWS, p=weights / weights.sum())


def _near_records(records: Array, places: Array) -> tuple[Array, int]:
    """How many records each place is near to, and how many lie in the area."""
    tree, records = KDTree(places), records[np.isfinite(records).all(axis=1)]
    usual_gap = np.quantile(tree.query(places[:1000], 2)[0][:, 1], 0.99)
    records = records[tree.query(records)[0] <= usual_gap]
    nearest = tree.query(records, math.ceil(_COVERED * len(places) / max(len(records), 1)))[1]
    return np.bincount(np.ravel(nearest), minlength=len(places)).astype(float), len(records)
