"""Adding a missed site and redrawing an outline. The engine fits and measures them while the desktop stays free."""

from __future__ import annotations

import math
from typing import Any, Callable

from qgis.core import (
    QgsApplication,
    QgsExpression,
    QgsFeatureRequest,
    QgsGeometry,
    QgsProcessingFeedback,
    QgsProject,
    QgsRasterLayer,
    QgsTask,
    QgsVectorLayer,
)

from ..algorithms.framework.layers import place_of
from ..algorithms.framework.rasters import described_raster
from ..algorithms.framework.transformations import operations_between, wkt
from ..common.errors import FieldwalkerError
from ..common.language import tr
from ..common.staging import is_database
from ..common.units import HEIGHT_UNITS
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
from ..engine.pool import run_job
from ..engine.process import Job
from .layer_store import Values, add_row, delete_row, read_values, write_shape, write_values
from .review import Review
from .survey_layers import companion, height_unit_of


class OutlineTask(QgsTask):
    """Asks for the outline of a mark in a layer's CRS. `when_done` gets the task, with its `answer` or its `error`."""

    def __init__(
        self, layer: QgsVectorLayer, dem: QgsRasterLayer, mark: QgsGeometry, when_done: Callable[[OutlineTask], None]
    ) -> None:
        super().__init__(tr("Measuring the outline"), QgsTask.Flag.CanCancel | QgsTask.Flag.Silent)
        self.answer: dict[str, Any] = {}
        self.error, self._when_done, self._feedback = "", when_done, QgsProcessingFeedback()
        metres, (path, table) = height_unit_of(layer) or 0, place_of(layer)
        unit = next((name for name, each in HEIGHT_UNITS.items() if abs(each - metres) < each / 1000), "auto")
        arguments = {
            "dem": described_raster(dem, place_of(dem)[0], 1, wkt(dem.crs())) | {"height_unit": unit},
            "mark": mark.asWkt(),
            "crs": wkt(layer.crs()),
            "survey": {"$source": "vector", "path": path, "layer": table} if is_database(path) else None,
        }
        project = QgsProject.instance()
        operations = operations_between([layer.crs(), dem.crs()], project.crs(), project.transformContext())
        self._job = Job("workflow.new_outline.new_outline", arguments, [], *operations)

    def start(self) -> None:
        """Run in the background."""
        QgsApplication.taskManager().addTask(self)

    def run(self) -> bool:
        try:
            self.answer = run_job(self._job, self._feedback)
        except FieldwalkerError as error:
            self.error = str(error)
        return True

    def cancel(self) -> None:
        self._feedback.cancel()
        super().cancel()

    def finished(self, has_succeeded: bool) -> None:
        self._when_done(self)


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
