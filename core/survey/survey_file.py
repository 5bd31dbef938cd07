"""Writing detections. A file that holds earlier ones is the user's work, so it is updated and never replaced."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pyogrio
import shapely
from pyproj import CRS

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import find_name
from fieldwalker.common.staging import AnyPath, publish
from fieldwalker.common.verdicts import (
    ID_FIELD,
    ORIGIN_FIELD,
    SEARCH_FIELD,
    review_fields_among,
    users_size_fields,
    would_lose_work,
)
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.crs import convert_points, is_on_earth, keeps_distances
from fieldwalker.core.geo.geopackage import editing
from fieldwalker.core.geo.layer_target import LayerTarget, announce, layer_target
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import VectorSource
from fieldwalker.core.geo.stacking import column_like, stacked
from fieldwalker.core.geo.vector_output import driver_of, geometry_type
from fieldwalker.core.geo.vectors import Features, column_names, layer_crs_of, read_stored_rows
from fieldwalker.core.survey.area import Area, searched_area
from fieldwalker.core.survey.merging import Merger, holds_work, merge, with_ids
from fieldwalker.core.survey.record import Searched
from fieldwalker.core.survey.searched_table import draft_searches, publish_searches

# These give back the outlines and the fields that were written to them.
_UPDATABLE = ("GPKG", "ESRI Shapefile", "GeoJSON", "GeoJSONSeq", "FlatGeobuf")
# GDAL reads these from KML and GML whether or not they were written.
_FIELDS_OF_FORMATS = (
    *("id", "gml_id", "name", "description", "timestamp", "begin", "end"),
    *("altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon"),
)


class SurveyFile:
    """The destination of detections of one `kind` of geometry, which will lie around `place` in `crs`."""

    def __init__(self, target: LayerTarget, kind: str, place: Array, crs: CRS | None, fields: Sequence[str]) -> None:
        self._target, self._kind, self._place, self._crs, self._fields = target, kind, place, crs, fields
        self._detections: Features | None = None
        self._searches: Sequence[Searched] = ()
        self._to_update()

    @classmethod
    def claim(
        cls,
        outputs: Outputs,
        output: AnyPath,
        kind: str,
        place: Array,
        crs: CRS | None,
        fields: Iterable[str] = (),
        table: str = "detections",
    ) -> Self:
        """A file to `write`, which is published with the other outputs. `fields` are any beyond the usual ones.

        In a new GeoPackage the layer is called `table`, unless `output` names one.
        """
        outputs.claim(output)
        survey = cls(outputs.enter_context(layer_target(output, outputs.inputs, table)), kind, place, crs, list(fields))
        outputs.on_success(survey.publish)
        return survey

    @property
    def target(self) -> LayerTarget:
        """The file and the table that it writes."""
        return self._target

    def write(self, detections: Features, searches: Sequence[Searched]) -> None:
        """Hand over the result. The file is read and changed only at the end, since a review may go on meanwhile."""
        self._detections, self._searches = with_ids(detections), searches

    def publish(self) -> None:
        """Replace or update the layer."""
        target, new, old = self._target, self._detections, self._to_update()
        if new is None:
            return
        if old is None:
            target.write([new], self._kind)
            replace_layer(target, self._searches, new.crs)
            return
        new = new.without(users_size_fields(column_names(old)))
        new, area = new.to_crs(layer_crs_of(old)), searched_area(self._searches)
        merger = self._update_table(old, new, area) if target.is_shared else self._rewrite_file(old, new, area)
        if merger.with_work:
            log.info(
                tr(
                    "{} is updated. Rows kept with a verdict or other work of yours: {:,}. Rows kept on ground "
                    "that was not searched this time: {:,}. Detections that were found again and keep their id: "
                    "{:,}."
                ).format(target, merger.with_work, len(merger.kept) - merger.with_work, merger.found_again)
            )
        else:
            log.info(
                tr("{} contained no verdicts or other work of yours, so it now contains only this result.").format(
                    target
                )
            )
        announce(target)

    def _to_update(self) -> VectorSource | None:
        """The layer that is there, if it is a survey that can take the detections. Refuse to replace any work."""
        if (old := self._target.existing()) is None:
            return None
        info = pyogrio.read_info(old.path, old.layer)
        names = list(info["fields"])
        if not (review_fields_among(names) or (SEARCH_FIELD in names and "score" in names)):
            self._target.refuse_to_lose_work()
            return None
        kinds = {(each or "").removeprefix("Multi").split()[0] for each in (info["geometry_type"] or "-", self._kind)}
        is_updatable = driver_of(self._target.path) in _UPDATABLE and (len(kinds) == 1 or "Unknown" in kinds)
        crs = layer_crs_of(old)
        if not (is_updatable and crs == self._crs):
            fields = [*self._fields, *(() if is_updatable else _FIELDS_OF_FORMATS)]
            if not holds_work(read_stored_rows(old, has_shapes=False)[1], fields).any():
                return None
            if not (is_updatable and self._can_lie_in(crs)):
                raise would_lose_work(self._target)
        for name, dtype in zip(info["fields"], info["dtypes"], strict=True):
            if name.lower() in (ID_FIELD, ORIGIN_FIELD) and dtype != "object" and name not in self._fields:
                raise FieldwalkerError(
                    tr("{} has a field '{}' of your own, and a search needs that name. Rename the field.").format(
                        old, name
                    )
                )
        return old

    def _can_lie_in(self, crs: CRS | None) -> bool:
        if not (is_on_earth(crs) and is_on_earth(self._crs)):
            # GeoJSON calls coordinates without a CRS degrees.
            return not is_on_earth(self._crs) and (not is_on_earth(crs) or not self._target.is_shared)
        if crs and crs.is_geographic:
            return True
        place = convert_points(self._place, self._crs, crs)
        return bool(np.isfinite(place).all()) and (
            keeps_distances(crs, place) or not keeps_distances(self._crs, self._place)
        )

    def _update_table(self, old: VectorSource, new: Features, area: Area | None) -> Merger:
        target, table = self._target, self._target.table
        is_multi = str(pyogrio.read_info(old.path, old.layer)["geometry_type"]).startswith("Multi")
        target.write([new], f"Multi{self._kind.removeprefix('Multi')}" if is_multi else self._kind)
        searched_table = draft_searches(target, self._searches, new.crs, keeps_earlier=True)
        with editing(target.path, target.draft) as edit:
            keys, rows = edit.rows(table)
            merger = merge(replace(rows, crs=new.crs), new, area)
            edit.add_fields(table)
            edit.delete(table, np.delete(keys, merger.kept).tolist())
            # A row that is found again keeps its key too, by which QGIS and joins know it.
            reused = [int(keys[row]) if row >= 0 else None for row in merger.replaced]
            added = edit.insert(table, zip(reused, (merger.added + 1).tolist(), strict=True))
            edit.update(table, [*keys[merger.kept].tolist(), *added], merger.values)
            publish_searches(edit, searched_table, table, replaces_all=area is None or not merger.with_work)
        return merger

    def _rewrite_file(self, old: VectorSource, new: Features, area: Area | None) -> Merger:
        rows = read_stored_rows(old)[1]
        merger = merge(rows, new, area)
        both = stacked(rows[merger.kept], new[merger.added])
        columns, shapes = both.columns, both.shapes
        for name, values in merger.values.items():
            columns[find_name(name, columns) or name] = column_like(values, new.columns[name])
        present = shapes[shapely.is_geometry(shapes)]
        kind = geometry_type(present) + (" Z" if shapely.has_z(present).any() else "")
        self._target.write([Features(shapes, columns, new.crs)], kind)
        publish(self._target.draft, self._target.path)
        return merger


def refuse_to_lose_fields(target: LayerTarget, fields: Iterable[str]) -> None:
    """For detections that rows with these `fields` will replace: they must have no values in fields of the user's."""
    if (old := target.existing()) is None:
        return
    rows = read_stored_rows(old, has_shapes=False)[1]
    others = () if driver_of(target.path) in _UPDATABLE else _FIELDS_OF_FORMATS
    if SEARCH_FIELD in rows.columns and holds_work(rows, [*fields, *others]).any():
        raise would_lose_work(target)


def replace_layer(target: LayerTarget, searches: Sequence[Searched], crs: CRS | None) -> None:
    """Publish a draft in place of the layer and of its searches."""
    searched_table = draft_searches(target, searches, crs, keeps_earlier=False)
    if target.is_shared:
        with editing(target.path, target.draft) as edit:
            edit.replace_table(target.table)
            publish_searches(edit, searched_table, target.table, replaces_all=True)
    else:
        publish(target.draft, target.path)
    announce(target)
