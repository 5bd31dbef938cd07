"""Users' labels and known false positives, as outlines on the cells of a DEM."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.verdicts import ORIGIN_FIELD, REJECTED, SEARCH_FIELD, TYPE_FIELD, UNSURE
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.masks import Rasterizer
from fieldwalker.core.geo.sources import VectorInput, vector_source
from fieldwalker.core.geo.vectors import Features, find_column
from fieldwalker.core.networks.outlines import VERTICES, centres_of, respaced
from fieldwalker.core.simulation.inversion import is_inverted
from fieldwalker.core.survey.labels import class_names, fields_among, is_reviewed, keep_searched, read_labels, with_area
from fieldwalker.core.survey.merging import is_drawn

UNNAMED = "feature"
_NONE = np.empty((0, VERTICES, 2))
_RADIUS = "fieldwalker radius"


class MarkedObjects(NamedTuple):
    """Outlines in pixels, and the class of each; the empty name marks background.

    `is_checked` tells the cells where the lack of an outline means that there is no object.
    """

    outlines: Array
    names: list[str]
    is_checked: Callable[[Window], Booleans] | None = None


@dataclass(frozen=True)
class LabelReader:
    """Reads layers onto a DEM. Of a reviewed layer, accepted detections are labels and rejected ones are false."""

    dem: Dem
    in_mask: Callable[[Window], Booleans]
    radius: float
    radius_field: str | None
    class_field: str | None
    class_name: str | None

    def read(self, labels: VectorInput | None, negatives: VectorInput | None, negative_class: str) -> MarkedObjects:
        """The labels, followed by the false positives under their own class name."""
        outlines, names = self._labels(labels)
        false = self._false_positives(labels, negatives)
        names += [negative_class] * len(false)
        return MarkedObjects(np.concatenate([outlines, false]), names, self._without_doubts(labels))

    def _labels(self, layer: VectorInput | None) -> tuple[Array, list[str]]:
        """The labels' outlines and classes. A reviewer's type replaces the detector's class."""
        if layer is None:
            return _NONE, []
        field = self.class_field or (None if self.class_name else find_column(layer, "class"))
        of_review = fields_among(layer, SEARCH_FIELD, ORIGIN_FIELD)
        if not (self.class_field or self.class_name) and is_reviewed(layer):
            of_review += fields_among(layer, TYPE_FIELD)
        sites = read_labels(layer, {name for name in (self.radius_field, field, *of_review) if name})
        if not len(sites) and is_reviewed(layer):
            return _NONE, []
        outlines, sites = self._outlined(sites, _radii(layer, sites, self.radius, self.radius_field))
        names = class_names(sites, field or "class")
        names[names == ""] = _class_of_the_rest(layer, sites, names, field) if field else self.class_name or UNNAMED
        if is_inverted(self.dem.band) and not self.class_name:
            return outlines, [f"inverted {name}" for name in names]
        return outlines, list(names)

    def _false_positives(self, labels: VectorInput | None, negatives: VectorInput | None) -> Array:
        """The outlines of `negatives`, and of the rejected among reviewed `labels`."""
        layers = [negatives] if negatives else []
        if labels and labels != negatives and is_reviewed(labels):
            layers.append(labels)
        parts = (read_labels(layer, verdicts=[REJECTED]) for layer in layers)
        return np.concatenate([_NONE, *(self._outlined(sites, self.radius)[0] for sites in parts if len(sites))])

    def _without_doubts(self, labels: VectorInput | None) -> Callable[[Window], Booleans]:
        """The mask, less the detections that nobody has ruled on. They may be real, so they are no background."""
        if labels is None or not is_reviewed(labels):
            return self.in_mask
        doubts = read_labels(labels, verdicts=(UNSURE, "")).to_crs(self.dem.grid.crs)
        rasterizer = Rasterizer(with_area(doubts.shapes, self.radius, self.dem), self.dem.grid, all_touched=True)
        return lambda window: self.in_mask(window) & (rasterizer.read(window) == 0)

    def _outlined(self, sites: Features, radii: Array | float) -> tuple[Array, Features]:
        """The sites on the searched ground, and their outlines."""
        dem, place = self.dem, (self.dem.band.grid.corners, self.dem.crs)
        sites = sites.with_columns({_RADIUS: np.broadcast_to(radii, len(sites))}).in_place_order()
        # In a CRS that cannot reach them, sites have no finite coordinates.
        sites = keep_searched(sites, np.isfinite(sites.to_crs(dem.grid.crs).centres.sum(axis=1)), *place)
        shapes = with_area(sites.to_crs(dem.grid.crs).shapes, sites.columns[_RADIUS], dem)
        in_parts = shapely.get_type_id(shapes) != shapely.GeometryType.POLYGON
        shapes[in_parts] = shapely.convex_hull(shapes[in_parts])
        rings = (dem.grid.map_to_pixels(shapely.get_coordinates(shape.exterior)) for shape in shapes)
        outlines = np.array([respaced(ring) for ring in rings])
        shown = np.array(list(map(self._is_shown, outlines, centres_of(outlines))))
        return outlines[shown], keep_searched(sites, shown, *place)

    def _is_shown(self, outline: Array, centre: Array) -> bool:
        """Whether enough of an object's middle has heights and lies in the mask."""
        col, row = np.floor(centre).astype(int)
        if not self.dem.grid.window.holds(row, col):
            return False
        middle = Window(int(row), int(col), 1, 1).grown(int(min(np.ptp(outline, axis=0).min() / 3, 64)))
        return bool(np.mean(np.isfinite(self.dem.read(middle)) & self.in_mask(middle)) > 0.4)


def _radii(layer: VectorInput, sites: Features, radius: float, field: str | None) -> Array | float:
    if field is None:
        return radius
    try:
        radii = np.where(shapely.area(sites.shapes) > 0, radius, sites.columns[field]).astype(np.float64)
    except (TypeError, ValueError):
        radii = np.array([np.nan])
    if not np.all((radii > 0) & (radii < 1000)):
        raise FieldwalkerError(
            tr(
                "The field '{}' of {} is not a radius in metres in every row. Fill it with numbers, or leave "
                "RADIUS_FIELD empty."
            ).format(field, vector_source(layer))
        )
    return radii


def _class_of_the_rest(layer: VectorInput, sites: Features, names: Array, field: str) -> str:
    """The class for labels without one: the commonest if they were drawn among detections, and else an error."""
    is_unnamed = names == ""
    if not is_unnamed.any():
        return ""
    if (is_unnamed & ~is_drawn(sites)).any() or is_unnamed.all():
        raise FieldwalkerError(
            tr("The field '{}' of {} is empty in some rows ({}). Fill it, or set CLASS_NAME.").format(
                field, vector_source(layer), is_unnamed.sum()
            )
        )
    ((commonest, count),) = Counter(names[~is_unnamed]).most_common(1)
    if count < np.sum(~is_unnamed):
        log.warning(
            tr(
                "Some drawn rows ({}) have no class and no type. They are taught as '{}', which is the most "
                "common class."
            ).format(is_unnamed.sum(), commonest)
        )
    return str(commonest)
