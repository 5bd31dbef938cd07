"""Adding a missed site and redrawing an outline. The engine fits and measures them while the desktop stays free."""

from __future__ import annotations

import math
from typing import Any

from qgis.core import (
    QgsExpression,
    QgsFeatureRequest,
    QgsGeometry,
    QgsRasterLayer,
    QgsVectorLayer,
)

from ..algorithms.framework.layers import place_of
from ..common.staging import is_database
from ..common.verdicts import (
    ACCEPTED,
    DRAWN,
    ENTRY_FIELD,
    KNOWN,
    NOT_SEEN_TABLE,
    ORIGIN_FIELD,
    REVIEW_FIELDS,
    SEARCH_FIELD,
    SIZE_FIELDS,
    STATUS_FIELD,
    users_size_fields,
)
from ..engine.process import Job
from .background import job_on
from .layer_store import Values, add_row, delete_row, read_values, write_shape, write_values
from .review import Review
from .survey_layers import companion


def outline_job(layer: QgsVectorLayer, dem: QgsRasterLayer, mark: QgsGeometry) -> Job:
    """What asks for the outline of a mark in a layer's CRS."""
    path, table = place_of(layer)
    survey = {"$source": "vector", "path": path, "layer": table} if is_database(path) else None
    return job_on(layer, dem, "workflow.new_outline.new_outline", mark=mark.asWkt(), survey=survey)


def add_site(review: Review, layer: QgsVectorLayer, answer: dict[str, Any]) -> None:
    """Add an accepted row to the detections. If it takes an entry that was not seen, that one becomes known."""
    fields, shape = answer["fields"], QgsGeometry.fromWkt(answer["outline"])
    values = dict.fromkeys(REVIEW_FIELDS) | review.signed(ACCEPTED)
    if _is_ours(layer):
        foreign = users_size_fields(layer.fields().names())
        values |= {name: value for name, value in fields.items() if name not in foreign} | {ORIGIN_FIELD: DRAWN}
        if "height" in fields:
            values["class"] = "mound" if fields["height"] > fields["depth"] else "pit"
    review.follow_file()
    row = add_row(layer, shape, values)
    entries = companion(layer, NOT_SEEN_TABLE)
    entry = None if entries is None else _entry_named(entries, fields.get(ENTRY_FIELD), shape)
    as_seen = {STATUS_FIELD: KNOWN, **review.signed(ACCEPTED)}
    earlier = {} if entry is None else read_values(entries, [entry], as_seen)
    if earlier:
        write_values(entries, dict.fromkeys(earlier, as_seen))

    def take_back() -> None:
        delete_row(layer, row)
        if earlier:
            write_values(entries, earlier)

    review.note_change(row if review.layer is layer else entry, take_back)


def redraw_site(review: Review, row: int, answer: dict[str, Any]) -> None:
    """Give a row a new outline and its sizes. It then counts as drawn, so that no later search replaces it."""
    layer, values = review.layer, {}
    if _is_ours(layer):
        own = (name for name in SIZE_FIELDS if name not in users_size_fields(layer.fields().names()))
        values = {name: answer["fields"].get(name, math.nan) for name in own} | {ORIGIN_FIELD: DRAWN}
    shape, earlier = layer.getFeature(row).geometry(), read_values(layer, [row], values)

    def change(new_shape: QgsGeometry, new_values: Values) -> None:
        write_shape(layer, row, new_shape)
        write_values(layer, new_values)

    change(QgsGeometry.fromWkt(answer["outline"]), {row: values})
    review.note_change(row, lambda: change(shape, earlier))


def _is_ours(layer: QgsVectorLayer) -> bool:
    """In another program's layer, fields such as `height` may mean anything."""
    names = set(layer.fields().names())
    return SEARCH_FIELD in names or names >= set(SIZE_FIELDS)


def _entry_named(entries: QgsVectorLayer, name: str | None, shape: QgsGeometry) -> int | None:
    """The nearest row with an id, since a register may repeat its ids."""
    request = QgsFeatureRequest().setFilterExpression(QgsExpression.createFieldEqualityExpression(ENTRY_FIELD, name))
    rows = [(each.geometry().distance(shape), each.id()) for each in entries.getFeatures(request)] if name else []
    return min(rows)[1] if rows else None
