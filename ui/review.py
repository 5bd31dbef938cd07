"""A pass through a layer of detections, whose verdicts go straight into the layer's file."""

from __future__ import annotations

import hashlib
import math
import os
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

from qgis.core import (
    Qgis,
    QgsFeature,
    QgsFeatureRequest,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsVariantUtils,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType

from ..algorithms.framework.layers import place_of
from ..algorithms.framework.open_layers import reload_layer
from ..common.errors import FieldwalkerError
from ..common.language import tr
from ..common.names import find_name, plain_name
from ..common.verdicts import ACCEPTED, REJECTED, REVIEW_FIELDS, UNSURE

# The normal distribution's 97.5th percentile.
_Z = 1.959964


class Verdict(NamedTuple):
    """What is stored with a detection. Every field is empty until it has been reviewed."""

    verdict: str = ""
    site_type: str = ""
    confidence: str = ""
    note: str = ""


def wilson_interval(hits: int, count: int) -> tuple[float, float]:
    """The 95% interval of a share.

    >>> [round(end, 4) for end in wilson_interval(81, 263)]
    [0.2553, 0.3662]
    """
    middle = hits + _Z**2 / 2
    spread = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4)
    return max(0.0, (middle - spread) / (count + _Z**2)), min(1.0, (middle + spread) / (count + _Z**2))


def attributes_of(feature: QgsFeature) -> dict[str, Any]:
    """A feature's values by the names of their fields in lower case, with None for NULL."""
    return {name.lower(): _none_for_null(value) for name, value in feature.attributeMap().items()}


def _none_for_null(value: Any) -> Any:
    return None if QgsVariantUtils.isNull(value) else value


class Review:
    """The state of a review: the verdicts, the queue, and the current position in it.

    `queue` has the ids of the detections from the minimum score up: best first, or a random sample of them. One that
    was drawn has no score. It passes any minimum, and comes last.
    """

    def __init__(self, layer: QgsVectorLayer) -> None:
        self.layer = layer
        self._min_score, self._sample_size = -math.inf, 0
        self._read()

    def _read(self) -> None:
        fields = self.layer.fields()
        score_index = _index_of("score", fields)
        review_indexes = [_index_of(name, fields) for name in REVIEW_FIELDS]
        request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        request.setSubsetOfAttributes([index for index in (score_index, *review_indexes) if index >= 0])
        self.scores: dict[int, float | None] = {}
        self.verdicts: dict[int, Verdict] = {}
        for detection in self.layer.getFeatures(request):
            score = detection[score_index] if score_index >= 0 else None
            self.scores[detection.id()] = float(score) if isinstance(score, (int, float)) else None
            self.verdicts[detection.id()] = _verdict_in(detection, review_indexes)
        self.ranked = sorted(self.scores, key=lambda each: (self.scores[each] is None, -(self.scores[each] or 0), each))
        self._history: list[tuple[int, Verdict]] = []
        self._state = _state_of(self.layer)
        self.choose(self._min_score, self._sample_size)

    @property
    def is_up_to_date(self) -> bool:
        """Whether nobody else has written to the layer's file since it was read."""
        return self._state == _state_of(self.layer)

    def follow_file(self, is_changed: bool = False) -> bool:
        """Read the layer anew if its file has changed, and return whether the current detection is still there."""
        if self.is_up_to_date and not is_changed:
            return True
        shape, before = self._current_shape, self.current_id
        if not self.layer.isEditable():
            reload_layer(self.layer)
        self._read()
        if before is None:
            return True
        # It is sought by its place, since a shapefile's rows are numbered anew when it is written.
        rows = [before] if shape.isEmpty() else _rows_at(self.layer, shape)
        queued = [row for row in rows if row in self.queue]
        if not queued:
            return False
        self._go_to(self.queue.index(before if before in queued else queued[0]))
        return True

    def choose(self, min_score: float, sample_size: int) -> None:
        """Fill the queue, and go to its first detection without a verdict. A sample is the same after a restart."""
        self._min_score, self._sample_size = min_score, sample_size
        self.queue = [each for each in self.ranked if (score := self.scores[each]) is None or score >= min_score]
        self.population = len(self.queue)
        if sample_size > 0:
            self.queue = sorted(self.queue, key=lambda each: hashlib.sha256(str(each).encode()).digest())[:sample_size]
        self._go_to(next((index for index, each in enumerate(self.queue) if not self.verdicts[each].verdict), 0))

    def _go_to(self, position: int) -> None:
        self.position = position
        detection = self.current
        self._current_shape = QgsGeometry() if detection is None else QgsGeometry(detection.geometry())

    @property
    def current_id(self) -> int | None:
        """The id of the detection under review, or None if the queue is empty."""
        return self.queue[self.position] if self.queue else None

    @property
    def current(self) -> QgsFeature | None:
        """The detection under review, or None if the queue is empty."""
        return None if self.current_id is None else self.layer.getFeature(self.current_id)

    @property
    def remaining(self) -> int:
        """The number of detections in the queue that have no verdict."""
        return sum(not self.verdicts[each].verdict for each in self.queue)

    def step(self, steps: int) -> None:
        """Move through the queue: forward, or back if `steps` is negative."""
        self.follow_file()
        self._go_to(max(0, min(self.position + steps, len(self.queue) - 1)))

    def judge(self, verdict: Verdict) -> None:
        """Store a verdict on the detection under review."""
        if not self.follow_file():
            raise FieldwalkerError(
                tr("The file has changed, and that detection is no longer in it. Nothing was saved.")
            )
        row = self.current_id
        if row is None or verdict == self.verdicts[row]:
            return
        before = self.verdicts[row]
        try:
            self._store(row, verdict)
        finally:
            if self.verdicts[row] != before:
                self._history.append((row, before))

    def undo(self) -> None:
        """Take back the last verdict, and go to its detection."""
        self.follow_file()
        if self._history:
            row, before = self._history[-1]
            self._store(row, before)
            self._history.pop()
            self._go_to(self.queue.index(row) if row in self.queue else self.position)

    def estimate(self) -> tuple[int, int, int] | None:
        """How many of all detections are real, by a sample, and an interval in which the unsure count both ways.

        It is None until a detection of a sample has been accepted or rejected.
        """
        # Only the unbroken start of a sample is random: a reviewer who skips may skip the hard ones.
        verdicts = list(takewhile(bool, (self.verdicts[each].verdict for each in self.queue)))
        real, wrong, unsure = (verdicts.count(each) for each in (ACCEPTED, REJECTED, UNSURE))
        if self._sample_size == 0 or real + wrong == 0:
            return None
        seen = real + wrong + unsure
        unseen = self.population - seen
        low, _ = wilson_interval(real, seen)
        _, high = wilson_interval(real + unsure, seen)
        best = round(self.population * real / (real + wrong))
        return best, real + math.floor(low * unseen), real + unsure + math.ceil(high * unseen)

    def _store(self, row: int, verdict: Verdict) -> None:
        layer, provider = self.layer, self.layer.dataProvider()
        if layer.isEditable():
            raise FieldwalkerError(
                tr("The layer is being edited. Save your edits first, so that verdicts can be saved at once.")
            )
        if layer.providerType() == "memory":
            raise FieldwalkerError(
                tr(
                    "This is a temporary layer, so verdicts would be lost. "
                    "Right-click it, choose Make Permanent, and save it as a GeoPackage."
                )
            )
        if missing := [name for name in REVIEW_FIELDS if _index_of(name, provider.fields()) < 0]:
            provider.addAttributes([QgsField(name, QMetaType.Type.QString) for name in missing])
            layer.updateFields()
        indexes = [_index_of(name, provider.fields()) for name in REVIEW_FIELDS]
        values = {index: text or None for index, text in zip(indexes, verdict)}
        is_saved = -1 not in indexes and provider.changeAttributeValues({row: values})
        # A format may cut a text without saying so, and therefore it is read back.
        stored = next(provider.getFeatures(QgsFeatureRequest(row)), None) if is_saved else None
        self._state = _state_of(layer)
        if stored is not None:
            self.verdicts[row] = _verdict_in(stored, indexes)
        if stored is None or self.verdicts[row].verdict != verdict.verdict:
            raise FieldwalkerError(
                tr("The verdict cannot be saved in this layer. Save a copy as a GeoPackage, and review that.")
            )
        if [each.strip() for each in self.verdicts[row]] != [each.strip() for each in verdict]:
            raise FieldwalkerError(
                tr(
                    "The verdict is saved, but this layer has cut or changed the text with it. A shapefile holds "
                    "only 254 characters. Shorten the text, or save a copy as a GeoPackage and review that."
                )
            )


def _index_of(name: str, fields: QgsFields) -> int:
    """The index of a field in any spelling, or -1."""
    spelling = find_name(name, fields.names())
    return -1 if spelling is None else int(fields.indexOf(spelling))


def _verdict_in(detection: QgsFeature, indexes: list[int]) -> Verdict:
    verdict, *details = (str(_none_for_null(detection[index]) or "") if index >= 0 else "" for index in indexes)
    return Verdict(plain_name(verdict) if verdict else "", *details)


def _rows_at(layer: QgsVectorLayer, shape: QgsGeometry) -> list[int]:
    """The ids of the rows that cover the middle of a shape."""
    middle = shape.pointOnSurface()
    return [each.id() for each in layer.getFeatures(shape.boundingBox()) if each.geometry().intersects(middle)]


def _state_of(layer: QgsVectorLayer) -> list[object]:
    """What changes when anyone writes to the layer's file, or gives the layer another."""
    path = place_of(layer)[0]
    state: list[object] = [layer.source(), layer.subsetString()]
    if not path:
        return state
    for file in (path, f"{path}-wal", f"{os.path.splitext(path)[0]}.dbf"):
        with suppress(OSError):
            status = os.stat(file)
            if status.st_size:
                state.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return state
