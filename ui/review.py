"""A pass through a layer of detections, whose verdicts go straight into the layer's file."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Mapping
from datetime import date
from functools import partial
from typing import Any, Callable, NamedTuple

from qgis.core import Qgis, QgsFeature, QgsFeatureRequest, QgsGeometry, QgsVectorLayer

from ..algorithms.framework.open_layers import reload_layer
from ..common.errors import FieldwalkerError
from ..common.language import tr
from ..common.names import plain_name
from ..common.verdicts import (
    ACCEPTED,
    DATE_FIELD,
    ENTRY_FIELD,
    ID_FIELD,
    KNOWN,
    NEW,
    NOT_SEEN,
    REJECTED,
    REVIEW_FIELDS,
    REVIEWER_FIELD,
    STATUS_FIELD,
    UNSURE,
)
from .estimate import estimate_real
from .layer_store import Values, cannot_save, index_of, read_values, state_of, write_values

UNREVIEWED, ADDED = "unreviewed", "added"
_BY_VERDICT = {UNREVIEWED: "", ACCEPTED: ACCEPTED, UNSURE: UNSURE, REJECTED: REJECTED}


class Verdict(NamedTuple):
    """What is stored with a detection. Every field is empty until it has been reviewed."""

    verdict: str = ""
    site_type: str = ""
    confidence: str = ""
    note: str = ""

    @classmethod
    def of(cls, stored: Iterable[Any]) -> Verdict:
        """From the values of the REVIEW_FIELDS."""
        verdict, *details = (str(each or "") for each in stored)
        return cls(plain_name(verdict) if verdict else "", *details)


class Summary(NamedTuple):
    """What the list shows of a row, besides its verdict. One that was drawn has no score."""

    score: float | None
    diameter: float | None
    kind: str
    status: str
    site_id: str
    entry: str


_SUMMARY_FIELDS = ("score", "diameter", "class", STATUS_FIELD, ID_FIELD, ENTRY_FIELD)


class Review:
    """The state of a review: the verdicts, the queue, and the current position in it.

    `queue` has the ids of the chosen rows: best first, in the user's order, or a random sample of them. One without
    a score passes any minimum, and comes last. `decided` are the accepted and the rejected rows.
    `reviewer` is stored with each verdict.
    """

    def __init__(self, layer: QgsVectorLayer, reviewer: str = "") -> None:
        self.layer, self.reviewer = layer, reviewer
        self._choice: tuple[float, int, str, str] = (-math.inf, 0, "", "")
        self._order: tuple[Callable[[int], Any], bool] | None = None
        self._history: list[tuple[int | None, Callable[[], None]]] = []
        self.just_added: set[int] = set()
        self.rows: dict[int, Summary] = {}
        self.verdicts: dict[int, Verdict] = {}
        self._read()

    def _read(self, only: list[int] | None = None) -> None:
        """Read all rows anew, or only some."""
        indexes = [index_of(name, self.layer.fields()) for name in (*_SUMMARY_FIELDS, *REVIEW_FIELDS)]
        request = QgsFeatureRequest() if only is None else QgsFeatureRequest(only)
        request.setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        request.setSubsetOfAttributes([index for index in indexes if index >= 0])
        for row in self.rows.keys() & (self.rows if only is None else only):
            del self.rows[row], self.verdicts[row]
        for feature in self.layer.getFeatures(request):
            score, diameter, *texts = [feature[index] if index >= 0 else None for index in indexes]
            names = [str(each or "") for each in texts[:4]]
            self.rows[feature.id()] = Summary(_number(score), _number(diameter), *names)
            self.verdicts[feature.id()] = Verdict.of(texts[4:])
        self.scores = {row: summary.score for row, summary in self.rows.items()}
        self.ranked = sorted(self.scores, key=lambda each: (self.scores[each] is None, -(self.scores[each] or 0), each))
        self.decided = {row for row, each in self.verdicts.items() if each.verdict in (ACCEPTED, REJECTED)}
        self._state = state_of(self.layer)
        self.choose(*self._choice)

    @property
    def is_up_to_date(self) -> bool:
        """Whether nobody else has written to the layer's file since it was read."""
        return self._state == state_of(self.layer)

    def follow_file(self, is_changed: bool = False) -> bool:
        """Read the layer anew if its file has changed, and return whether the current detection is still there."""
        if self.is_up_to_date and not is_changed:
            return True
        shape, before = self._current_shape, self.current_id
        if not self.layer.isEditable():
            reload_layer(self.layer)
        self._history.clear()
        self._read()
        if before is None:
            return True
        # It is sought by its place, since a shapefile's rows are numbered anew when it is written.
        rows = [before] if shape.isEmpty() else _rows_at(self.layer, shape)
        return any(map(self.go_to_row, sorted(rows, key=lambda row: row != before)))

    def refuse_if_gone(self) -> None:
        """For a change to the current detection."""
        if not self.follow_file():
            raise FieldwalkerError(
                tr("The file has changed, and that detection is no longer in it. Nothing was saved.")
            )

    def shares_of_best(self, rows: Iterable[int]) -> list[float]:
        """Scores from 0 to 1, also where another program's go higher. A row without one gets a half."""
        best = self.best_score
        return [0.5 if (score := self.scores[row]) is None else score / best for row in rows]

    @property
    def best_score(self) -> float:
        """The highest score, or 1 if that is more."""
        return max(1.0, self.scores[self.ranked[0]] or 0) if self.ranked else 1.0

    def kind_of(self, row: int) -> str:
        """The type that a row was given, or else its class."""
        return self.verdicts[row].site_type or self.rows[row].kind

    def choose(self, min_score: float, sample_size: int, only: str = "", kind: str = "") -> None:
        """Fill the queue, and go to its first row without a verdict. A sample is the same after a restart.

        `only` is a verdict, UNREVIEWED, a status, or ADDED for the rows `just_added`; `kind` is a type or a class.
        """
        self._choice = min_score, sample_size, only, kind
        rows = [each for each in self.ranked if (score := self.scores[each]) is None or score >= min_score]
        if only == NOT_SEEN:
            # An entry that was outlined during the review stays in the list.
            rows = [each for each in rows if self.rows[each].status]
        elif only in (NEW, KNOWN):
            rows = [each for each in rows if self.rows[each].status == only]
        elif only == ADDED:
            rows = [each for each in rows if each in self.just_added]
        if kind:
            rows = [each for each in rows if kind in (self.rows[each].kind, self.verdicts[each].site_type)]
        self.population, self._sample = len(rows), []
        if sample_size > 0:
            rows = self._sample = sorted(rows, key=lambda each: hashlib.sha256(str(each).encode()).digest())[
                :sample_size
            ]
        # This comes after the sample, which must not depend on the verdicts.
        self.queue = [
            each for each in rows if only not in _BY_VERDICT or self.verdicts[each].verdict == _BY_VERDICT[only]
        ]
        if self._order:
            self.queue.sort(key=self._order[0], reverse=self._order[1])
        self.remaining = sum(not self.verdicts[each].verdict for each in self.queue)
        self._places = {row: place for place, row in enumerate(self.queue)}
        self.go_to(next((index for index, each in enumerate(self.queue) if not self.verdicts[each].verdict), 0))

    def sort(self, key: Callable[[int], Any], *, is_descending: bool) -> None:
        """Order the queue by something of each row's id, and stay on the current one."""
        row, self._order = self.current_id, (key, is_descending)
        self.choose(*self._choice)
        self.go_to_row(row)

    @property
    def may_be_reordered(self) -> bool:
        """False while the order is the user's own, or that of a random sample."""
        return not (self._order or self._sample)

    def reorder(self, rows: list[int], shown: int) -> None:
        """Put rows into this order among their own places. The current one stays, and so do `shown` from it on."""
        moved = [
            row for row in rows if self._places.get(row, -1) >= self.position + shown and not self.verdicts[row].verdict
        ]
        for place, row in zip(sorted(self._places[row] for row in moved), moved):
            self.queue[place], self._places[row] = row, place

    def go_to(self, position: int) -> None:
        """Move to a position in the queue, or to its nearer end."""
        self.position = max(0, min(position, len(self.queue) - 1))
        detection = self.current
        self._current_shape = QgsGeometry() if detection is None else QgsGeometry(detection.geometry())

    def go_to_row(self, row: int | None) -> bool:
        """Move to a row, and return whether it is in the queue."""
        if row is None or row not in self._places:
            return False
        self.go_to(self._places[row])
        return True

    def step(self, steps: int) -> None:
        """Move through the queue: forward, or back if `steps` is negative."""
        self.follow_file()
        self.go_to(self.position + steps)

    @property
    def current_id(self) -> int | None:
        """The id of the detection under review, or None if the queue is empty."""
        return self.queue[self.position] if self.queue else None

    @property
    def current(self) -> QgsFeature | None:
        """The detection under review, or None if the queue is empty."""
        return None if self.current_id is None else self.layer.getFeature(self.current_id)

    def estimate(self) -> tuple[int, int, int] | None:
        """How many of the chosen detections are real, with an interval, if a sample tells."""
        return estimate_real((self.verdicts[each].verdict for each in self._sample), self.population)

    def signed(self, verdict: str) -> dict[str, str | None]:
        """A verdict's fields, with who gave it and when."""
        stamp = {REVIEWER_FIELD: self.reviewer or None, DATE_FIELD: date.today().isoformat()}
        return {REVIEW_FIELDS[0]: verdict or None, **(stamp if verdict else dict.fromkeys(stamp))}

    def judge(self, verdict: Verdict) -> None:
        """Store a verdict on the detection under review."""
        self.refuse_if_gone()
        if self.current_id is not None:
            self._store({self.current_id: verdict})

    def judge_many(self, rows: Iterable[int], verdict: str) -> None:
        """Give some rows one verdict, which one undo takes back. Their types and notes stay."""
        if not self.is_up_to_date:
            self.follow_file()
            raise FieldwalkerError(tr("The file has changed, so nothing was saved. Choose the detections again."))
        self._store({row: self.verdicts[row]._replace(verdict=verdict) for row in rows})

    def note_change(self, row: int | None, undo: Callable[[], None]) -> None:
        """The panel has changed more than a verdict in the file. Go to the changed row, and remember the way back."""

        def read_and_go(to: int | None) -> None:
            before = self.current_id
            self._read([] if row is None else [row])
            if not self.go_to_row(to):
                self.go_to_row(before)

        def take_back() -> None:
            undo()
            read_and_go(None)

        self._history.append((row, take_back))
        read_and_go(row)

    def undo(self) -> None:
        """Take back the last change, and go to its detection."""
        self.follow_file()
        if self._history:
            row, take_back = self._history[-1]
            take_back()
            self._history.pop()
            self.go_to_row(row)

    def _store(self, verdicts: Mapping[int, Verdict]) -> None:
        """Only what has changed is written, since `confidence` may be another program's field."""
        changes: dict[int, dict[str, Any]] = {}
        for row, new in verdicts.items():
            old = self.verdicts[row]
            changed = {name: text or None for name, text, before in zip(REVIEW_FIELDS, new, old) if text != before}
            if changed:
                changes[row] = changed | (self.signed(new.verdict) if new.verdict != old.verdict else {})
        if not changes:
            return
        # All of a review's fields are added together, since a note counts as work only beside a verdict's field.
        absent = dict.fromkeys(name for name in REVIEW_FIELDS if index_of(name, self.layer.fields()) < 0)
        before = read_values(self.layer, changes, {name for fields in changes.values() for name in fields})
        self._write({row: absent | fields for row, fields in changes.items()})
        self._history.append((next(iter(changes)), partial(self._write, before)))
        if any(self.verdicts[row].verdict != verdicts[row].verdict for row in changes):
            raise cannot_save()
        if any(
            kept.strip() != text.strip() for row in changes for kept, text in zip(self.verdicts[row], verdicts[row])
        ):
            raise FieldwalkerError(
                tr(
                    "The verdict is saved, but this layer has shortened or changed its text. A shapefile stores "
                    "only 254 characters. Shorten the text, or save a copy as a GeoPackage and review that."
                )
            )

    def _write(self, values: Values) -> None:
        write_values(self.layer, values)
        # A format may cut a text without saying so, and therefore it is read back.
        for row, stored in read_values(self.layer, values, REVIEW_FIELDS).items():
            had_verdict, self.verdicts[row] = bool(self.verdicts[row].verdict), Verdict.of(stored.values())
            self.decided.discard(row)
            if self.verdicts[row].verdict in (ACCEPTED, REJECTED):
                self.decided.add(row)
            if row in self._places:
                self.remaining += had_verdict - bool(self.verdicts[row].verdict)
        self._state = state_of(self.layer)


def _number(value: Any) -> float | None:
    return float(value) if isinstance(value, (int, float)) and math.isfinite(value) else None


def _rows_at(layer: QgsVectorLayer, shape: QgsGeometry) -> list[int]:
    """The ids of the rows that cover the middle of a shape."""
    middle = shape.pointOnSurface()
    return [each.id() for each in layer.getFeatures(shape.boundingBox()) if each.geometry().intersects(middle)]
