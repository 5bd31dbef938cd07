"""Reasons to reject a detection without a visit."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely

from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.core.arrays import Array, Booleans, Geometries
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.exclusion import Exclusion
from fieldwalker.core.geo.masks import Mask
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.survey.detections import Detections
from fieldwalker.core.survey.labels import class_names, rows_on_dem, with_area
from fieldwalker.core.survey.profiles import DOME, PIT, axis_bulges, profile_kinds

_RAISED = re.compile(r"\b(mound|barrow|tumul(us|i)|cairn|kurgan|tar kiln)s?\b")
_SUNKEN = re.compile(r"\b(kiln|pit)s?\b")


def expected_profile(name: object) -> str:
    """What objects of a class look like, or nothing if its name does not tell.

    >>> [expected_profile(name) for name in ("Burial mound", "kiln", "tar kiln", "inverted tar kiln", "hearth")]
    ['dome', 'pit', 'dome', 'pit', '']
    """
    words = plain_name(str(name).replace("_", " "))
    shapes = (PIT, DOME) if words.startswith("inverted ") else (DOME, PIT)
    return shapes[0] if _RAISED.search(words) else shapes[1] if _SUNKEN.search(words) else ""


@dataclass(frozen=True)
class Filters:
    """`reject` is auto, domes, pits or none. `min_area` is in m², and points count as discs of `radius` metres.

    `streams` gives the ground near water, and is called only if that matters. Only mapped streams
    count against mounds: water is routed around a mound, so derived streams pass close to many real ones.
    """

    reject: str
    min_area: float
    radius: float
    streams: Callable[[], Exclusion] | None
    are_streams_mapped: bool
    exclusion: Exclusion | None
    mask: Mask

    def apply(self, detections: Detections, dem: Dem) -> tuple[Detections, dict[str, Booleans]]:
        """The detections with their `profile` and bulges, and for each reason those that fail by it."""
        placed = detections.to_crs(dem.grid.crs).shapes
        shapes = with_area(placed, self.radius, dem)
        with stage(0, 0.6):
            bulges = _bulges(dem, shapes, detections)
        profiles = profile_kinds(bulges)
        expected = np.array([expected_profile(name) for name in class_names(detections)], dtype=object)
        if self.reject == "auto" and detections.column("class") is None:
            log.info(
                tr(
                    "The detections have no field 'class', so none is rejected for its profile. To reject some, "
                    "set REJECT."
                )
            )
        failures = {
            DOME: (profiles == DOME) & (expected == PIT if self.reject == "auto" else self.reject == "domes"),
            PIT: (profiles == PIT) & (expected == DOME if self.reject == "auto" else self.reject == "pits"),
            "too small": shapely.area(shapes) * metres_per_unit(dem.grid.crs) ** 2 < self.min_area,
        }
        shuns_water = (expected != DOME) | self.are_streams_mapped
        if self.streams and shuns_water.any():
            with stage(0.6, 0.95):
                failures["near drainage"] = shuns_water & ~self.streams().allows(shapes)
        if self.exclusion:
            failures["excluded"] = ~self.exclusion.allows(shapes)
        failures["outside the mask"] = ~self.mask.keeps(placed)
        columns = {"profile": profiles, "bulge_maj": bulges[:, 0].round(3), "bulge_min": bulges[:, 1].round(3)}
        return detections.with_columns(columns), failures


def _bulges(dem: Dem, shapes: Geometries, detections: Features) -> Array:
    bulges = np.full((len(shapes), 2), np.nan)
    on_dem = rows_on_dem(shapes, dem, detections)
    bulges[on_dem] = axis_bulges(dem, shapes[on_dem])
    if unknown := int(np.isnan(bulges).any(axis=1).sum()):
        log.warning(
            tr("Some detections ({:,}) lie mostly outside the DEM or on nodata, so their profile is ambiguous.").format(
                unknown
            )
        )
    return bulges
