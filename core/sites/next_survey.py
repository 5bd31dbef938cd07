"""The places where a survey would teach an ensemble most."""

from typing import cast

import numpy as np
import shapely

from fieldwalker.core.geo.crs import convert_points
from fieldwalker.core.geo.masks import Mask
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.sites.ensemble import EnsembleModel
from fieldwalker.core.sites.site_map import SiteMap

_PLACES, _CANDIDATES = 20, 20_000
# In ranks from 0 to 1: ground whose factors differ by about this much teaches something else.
_LIKENESS = 0.15


def places_to_survey(site_map: SiteMap, surveyed: Mask | None) -> Features:
    """Where sites are likely and the model is unsure. Each choice discounts ground that is near it or like it."""
    model = cast(EnsembleModel, site_map.saved.model)
    crs, places = site_map.stack.grid.crs, site_map.places[:_CANDIDATES]
    points = shapely.points(convert_points(places, site_map.crs, crs))
    classes, outside = model.classes(site_map.values[:, :_CANDIDATES]), site_map.is_new[:, :_CANDIDATES].sum(axis=0)
    index, uncertainty = model.with_uncertainty(classes)
    # What counts of sites tell of a density grows with their expected number, and with the variance that is left.
    worth = np.exp2(index) * uncertainty.astype(float) ** 2 * (1 + outside)
    if surveyed is not None:
        worth[surveyed.keeps(np.asarray(points))] = 0
    ranks = classes / np.array([len(each.labels) for each in model.breaks])[:, None]
    reach = np.linalg.norm(places.std(axis=0)) / np.sqrt(_PLACES)
    chosen: list[int] = []
    while len(chosen) < _PLACES and worth.max() > 0:
        chosen.append(best := int(worth.argmax()))
        worth *= 1 - np.exp(-np.mean((ranks - ranks[:, best, None]) ** 2, axis=0) / _LIKENESS**2)
        worth *= 1 - np.exp(-np.sum((places - places[best]) ** 2, axis=1) / reach**2)
    columns = {"rank": np.arange(1, len(chosen) + 1), "potential": index[chosen].astype(float).round(2)}
    columns |= {"uncertain": uncertainty[chosen].astype(float).round(2), "outside": outside[chosen]}
    return Features(np.asarray(points)[chosen], columns, crs)
