"""The sites of a survey as the gazetteer and the field package list them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.site_words import sizes_in_words
from fieldwalker.common.verdicts import ACCEPTED, ID_FIELD, TYPE_FIELD, VERDICT_FIELD, users_size_fields
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, progress
from fieldwalker.core.geo.crs import LONGITUDE_LATITUDE, convert_points, is_on_earth, metres_per_unit
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.survey.detections import Detections
from fieldwalker.core.survey.known_sites import verdicts_of
from fieldwalker.core.survey.labels import rows_on_dem
from fieldwalker.core.survey.merging import is_drawn, lasting_ids
from fieldwalker.core.survey.outlining import outlined

MOST_SITES = 5000
# In m². A smaller outline only marks a place.
LEAST_OUTLINE = 4.0
# The radius in metres that is drawn round a point at which nothing can be outlined.
_RADIUS_OF_A_POINT = 5.0


@dataclass(frozen=True)
class Site:
    """`shape` is a polygon on the DEM's working grid. `fields` are the row's, by plain name, with None for blanks.

    `place` is its centre in a projected CRS, and `degrees` its longitude and latitude, if it has any.
    """

    shape: shapely.Geometry
    fields: dict[str, Any]
    place: Array
    degrees: Array | None

    def text(self, name: str) -> str:
        """A field's value. It is empty if there is none."""
        value = self.fields.get(name)
        return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value).strip()

    @property
    def kind(self) -> str:
        """The type that a reviewer gave it, or else its class."""
        return self.text(TYPE_FIELD) or self.text("class")

    @property
    def sizes(self) -> str:
        """All its measurements in words."""
        return ", ".join(sizes_in_words(self.fields, is_full=True))


def with_settled_fields(given: Detections) -> Detections:
    """Rows that all have an id and a verdict in its plain spelling. One that was drawn counts as accepted."""
    verdicts = verdicts_of(given)
    verdicts[(verdicts == "") & is_drawn(given)] = ACCEPTED
    return given.with_columns({ID_FIELD: lasting_ids(given), VERDICT_FIELD: verdicts})


def projected_crs(rows: Features, dem: Dem) -> CRS | None:
    """The CRS in which places are given: the layer's own, unless that is in degrees."""
    return rows.crs if rows.crs and not rows.crs.is_geographic else dem.grid.crs


def sites_of(rows: Detections, dem: Dem) -> list[Site]:
    """The rows from north to south. Those that lack sizes are measured."""
    if len(rows) > MOST_SITES:
        text = tr("There are {:,} sites to list, and the limit is {:,}. Review them first, or select a part.")
        raise FieldwalkerError(text.format(len(rows), MOST_SITES))
    placed = rows.to_crs(dem.grid.crs)
    if (off := len(rows) - len(rows_on_dem(placed.shapes, dem, rows))) > 0:
        log.warning(tr("Some sites ({:,}) lie outside the DEM, and have no picture.").format(off))
    is_placed = np.isfinite(shapely.bounds(placed.shapes)).all(axis=1)
    rows, placed = rows[is_placed], placed[is_placed]
    crs = projected_crs(rows, dem)
    places = rows.to_crs(crs).centres
    degrees = convert_points(places, crs, LONGITUDE_LATITUDE) if is_on_earth(crs) and len(rows) else [None] * len(rows)
    sites, foreign = [], users_size_fields(rows.columns)
    for row, place, lonlat in zip(placed, places, degrees, strict=True):
        fields = {plain_name(name): value for name, value in row.items() if plain_name(name) not in foreign}
        sites.append(Site(fields.pop("geometry"), fields, place, lonlat))
    sites.sort(key=lambda site: (-site.place[1], site.place[0]))
    for index, site in enumerate(in_threads(partial(_measured, dem=dem), list(sites))):
        sites[index] = site
        progress(index / len(sites))
    return sites


def _measured(site: Site, dem: Dem) -> Site:
    unit = metres_per_unit(dem.grid.crs)
    is_outline = site.shape.area * unit**2 >= LEAST_OUTLINE
    if is_outline and site.fields.get("length") is not None:
        return site
    if found := outlined(site.shape, dem, keeps_outline=is_outline):
        # Sizes that the layer has stay, so that the two agree.
        sizes = {name: size for name, size in found.sizes.items() if not isinstance(site.fields.get(name), float)}
        site = replace(site, shape=found.shape, fields=site.fields | sizes)
    return (
        site
        if site.shape.area * unit**2 >= LEAST_OUTLINE
        else replace(site, shape=site.shape.buffer(_RADIUS_OF_A_POINT / unit))
    )
