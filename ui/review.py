"""A pass through a layer of finds, whose verdicts go straight into the layer's file."""

from __future__ import annotations

import hashlib
import math
import os
from contextlib import suppress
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

_Z = 1.959964


class Verdict(NamedTuple):
    """What is stored with a find. All is empty until it has been reviewed."""

    verdict: str = ""
    site_type: str = ""
    confidence: str = ""
    note: str = ""


def wilson_interval(hits: int, count: int) -> tuple[float, float]:
    """The 95% interval of a share.

    >>> [round(end, 4) for end in wilson_interval(81, 263)]
    [0.2553, 0.3662]
    """
    middle, spread = hits + _Z**2 / 2, _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4)
    return max(0.0, (middle - spread) / (count + _Z**2)), min(1.0, (middle + spread) / (count + _Z**2))


def plain(value: Any) -> Any:
    """An attribute, with None for NULL."""
    return None if QgsVariantUtils.isNull(value) else value


class Review:
    """`queue` has the ids of the finds from the threshold up: best first, or a random sample of them.

    A find that was drawn has no score. It passes any threshold, and comes last.
    """

    def __init__(self, layer: QgsVectorLayer) -> None:
        self.layer, self._choice = layer, (-math.inf, 0)
        self._read()

    def _read(self) -> None:
        fields = self.layer.fields()
        score, *own = (_index_of(name, fields) for name in ("score", *REVIEW_FIELDS))
        request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        self.scores: dict[int, float | None] = {}
        self.verdicts: dict[int, Verdict] = {}
        for find in self.layer.getFeatures(
            request.setSubsetOfAttributes([each for each in (score, *own) if each >= 0])
        ):
            value = plain(find[score]) if score >= 0 else None
            self.scores[find.id()] = float(value) if isinstance(value, (int, float)) else None
            self.verdicts[find.id()] = _verdict_in(find, own)
        self.ranked = sorted(self.scores, key=lambda each: (self.scores[each] is None, -(self.scores[each] or 0), each))
        self._undone: list[tuple[int, Verdict]] = []
        self._state = _state_of(self.layer)
        self.choose(*self._choice)

    @property
    def is_up_to_date(self) -> bool:
        """Whether nobody else has written to the layer's file since it was read."""
        return self._state == _state_of(self.layer)

    def follow_file(self, is_changed: bool = False) -> bool:
        """Read the layer anew if its file has changed, and return whether the find in hand is still there."""
        if self.is_up_to_date and not is_changed:
            return True
        shape, before = self._shape_in_hand, self.queue[self.place] if self.queue else None
        if not self.layer.isEditable():
            reload_layer(self.layer)
        self._read()
        # By its place, since a shapefile's rows are numbered anew when it is written.
        there = [before] if shape.isEmpty() else _rows_at(self.layer, shape)
        same = next((each for each in sorted(there, key=lambda each: each != before) if each in self.queue), None)
        if same is not None:
            self._go_to(self.queue.index(same))
        return same is not None or before is None

    def choose(self, threshold: float, sample_size: int) -> None:
        """Fill the queue, and go to its first find without a verdict. A sample is the same after a restart."""
        self._choice = threshold, sample_size
        self.queue = [each for each in self.ranked if (score := self.scores[each]) is None or score >= threshold]
        self.population, self.is_sample = len(self.queue), sample_size > 0
        if self.is_sample:
            self.queue = sorted(self.queue, key=lambda each: hashlib.sha256(str(each).encode()).digest())[:sample_size]
        self._go_to(next((index for index, each in enumerate(self.queue) if not self.verdicts[each].verdict), 0))

    def _go_to(self, place: int) -> None:
        self.place = place
        self._shape_in_hand = QgsGeometry(find.geometry()) if (find := self.current) else QgsGeometry()

    @property
    def current(self) -> QgsFeature | None:
        """The find in hand."""
        return self.layer.getFeature(self.queue[self.place]) if self.queue else None

    @property
    def remaining(self) -> int:
        """How many in the queue have no verdict."""
        return sum(not self.verdicts[each].verdict for each in self.queue)

    def step(self, steps: int) -> None:
        """Go forward or back."""
        self.follow_file()
        self._go_to(max(0, min(self.place + steps, len(self.queue) - 1)))

    def judge(self, verdict: Verdict) -> None:
        """Store a verdict on the find in hand."""
        if not self.follow_file():
            raise FieldwalkerError(tr("The file has changed, and that find is no longer in it. Nothing was saved."))
        if self.queue and verdict != (before := self.verdicts[self.queue[self.place]]):
            try:
                self._store(self.queue[self.place], verdict)
            finally:
                if self.verdicts[self.queue[self.place]] != before:
                    self._undone.append((self.queue[self.place], before))

    def undo(self) -> None:
        """Take back the last verdict, and go to its find."""
        self.follow_file()
        if self._undone:
            self._store(*self._undone[-1])
            find, _ = self._undone.pop()
            self._go_to(self.queue.index(find) if find in self.queue else self.place)

    def estimate(self) -> tuple[int, int, int] | None:
        """From a sample: how many of all finds are real, with an interval in which the unsure count both ways."""
        verdicts = [self.verdicts[each].verdict for each in self.queue]
        # Only the unbroken start of a sample is random: a reviewer who skips may skip the hard ones.
        verdicts = verdicts[: [*verdicts, ""].index("")]
        real, wrong, unsure = (verdicts.count(each) for each in (ACCEPTED, REJECTED, UNSURE))
        if not (self.is_sample and real + wrong):
            return None
        count, others = real + wrong + unsure, self.population - real - wrong - unsure
        low, high = wilson_interval(real, count)[0], wilson_interval(real + unsure, count)[1]
        best = round(self.population * real / (real + wrong))
        return best, real + math.floor(low * others), real + unsure + math.ceil(high * others)

    def _store(self, find: int, verdict: Verdict) -> None:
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
        own = [_index_of(name, provider.fields()) for name in REVIEW_FIELDS]
        is_saved = -1 not in own and provider.changeAttributeValues(
            {find: {i: v or None for i, v in zip(own, verdict)}}
        )
        # What counts is what the file gives back.
        stored = next(provider.getFeatures(QgsFeatureRequest(find)), None) if is_saved else None
        self._state = _state_of(layer)
        if stored is not None:
            self.verdicts[find] = _verdict_in(stored, own)
        if stored is None or self.verdicts[find].verdict != verdict.verdict:
            raise FieldwalkerError(
                tr("The verdict cannot be saved in this layer. Save a copy as a GeoPackage, and review that.")
            )
        if [each.strip() for each in self.verdicts[find]] != [each.strip() for each in verdict]:
            raise FieldwalkerError(
                tr(
                    "The verdict is saved, but this layer has cut or changed the text with it. A shapefile holds "
                    "only 254 characters. Shorten the text, or save a copy as a GeoPackage and review that."
                )
            )


def _index_of(name: str, fields: QgsFields) -> int:
    own = find_name(name, fields.names())
    return -1 if own is None else int(fields.indexOf(own))


def _verdict_in(find: QgsFeature, indexes: list[int]) -> Verdict:
    verdict, *details = (str(plain(find[index]) or "") if index >= 0 else "" for index in indexes)
    return Verdict(plain_name(verdict) if verdict else "", *details)


def _rows_at(layer: QgsVectorLayer, shape: QgsGeometry) -> list[int]:
    """The ids of the rows that cover the middle of a shape."""
    middle = shape.pointOnSurface()
    return [each.id() for each in layer.getFeatures(shape.boundingBox()) if each.geometry().intersects(middle)]


def _state_of(layer: QgsVectorLayer) -> list[object]:
    """What changes when anyone writes to the layer's file, or gives the layer another."""
    path = place_of(layer)[0]
    state: list[object] = [layer.source(), layer.subsetString()]
    for file in (path, f"{path}-wal", f"{os.path.splitext(path)[0]}.dbf") if path else ():
        with suppress(OSError):
            status = os.stat(file)
            state += [(status.st_ino, status.st_size, status.st_mtime_ns)] if status.st_size else []
    return state
