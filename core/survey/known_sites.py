"""A register of known sites, and the fields that comparing with it gives."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import shapely

from fieldwalker.common.language import tr
from fieldwalker.common.verdicts import (
    DATE_FIELD,
    DISTANCE_FIELD,
    ENTRY_FIELD,
    KNOWN,
    NEW,
    NOT_SEEN,
    RECORD_FIELD,
    REJECTED,
    REVIEW_FIELDS,
    REVIEWER_FIELD,
    STATUS_FIELD,
    VERDICT_FIELD,
)
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.crs import describe_place
from fieldwalker.core.geo.sources import VectorInput
from fieldwalker.core.geo.vectors import KEY, Features, as_objects, find_column, read_whole_rows_and, value_names
from fieldwalker.core.survey.area import Area
from fieldwalker.core.survey.register import NO_ENTRY, match_with_register

# In metres. Registers are often so far off.
USUAL_DISTANCE = 20.0
# A layer with all of these has been compared. In any other, a field of such a name is the user's.
COMPARED_FIELDS = (STATUS_FIELD, ENTRY_FIELD, DISTANCE_FIELD)
ALL_REVIEW_FIELDS = (*REVIEW_FIELDS, REVIEWER_FIELD, DATE_FIELD)

_USUAL_ID_FIELDS = (ENTRY_FIELD, "id", "name")
# Every detection in a cemetery repeats its entry's record.
_LONGEST_VALUE = 500


class Compared(NamedTuple):
    """The detections' new columns, which detections are known, and which entries were seen."""

    columns: dict[str, Array]
    is_known: Booleans
    is_seen: Booleans


@dataclass(frozen=True)
class Register:
    """Entries with their own fields, and each one's id as text."""

    entries: Features
    ids: Array

    @classmethod
    def read(cls, layer: VectorInput, id_field: str | None) -> Self:
        """An entry without an id gets the number of its row."""
        field = id_field or next(filter(None, (find_column(layer, each) for each in _USUAL_ID_FIELDS)), KEY)
        if not id_field:
            by_field = tr("The register's ids are taken from the field '{}'.").format(field)
            log.info(tr("The register's row numbers are used as its ids.") if field == KEY else by_field)
        entries, columns = read_whole_rows_and(layer, {field, KEY})
        given = zip(as_objects(columns[field], len(entries)), columns[KEY], strict=True)
        return cls(entries, np.array([f"#{key}" if each is None else _text(each) for each, key in given], dtype=object))

    def __getitem__(self, rows: Array) -> Self:
        """The entries that a mask or indices pick."""
        return type(self)(self.entries[rows], self.ids[rows])

    def compare(self, detections: Features, distance: float, is_strong: Booleans | None = None) -> Compared:
        """Match detections with entries. Weak ones get what the strong ones leave, and rejected ones get none."""
        placed = detections.in_metres()
        is_strong = np.ones(len(placed), dtype=bool) if is_strong is None else is_strong
        places = self.entries.to_crs(placed.crs).shapes
        # An entry across the globe has no place in the detections' CRS.
        places = np.where(np.isfinite(shapely.bounds(places)).all(axis=1), places, np.array(None))
        turns = [is_strong & (verdicts_of(detections) != REJECTED), ~is_strong]
        match = match_with_register(placed.shapes, places, distance, turns)
        is_known, records = match.entry_of != NO_ENTRY, np.full(len(placed), None)
        records[is_known] = self[match.entry_of[is_known]].records()
        columns = {
            STATUS_FIELD: np.where(is_known, KNOWN, NEW).astype(object),
            ENTRY_FIELD: np.array([*self.ids, None], dtype=object)[match.entry_of],
            DISTANCE_FIELD: match.distances.round(1),
            RECORD_FIELD: records,
        }
        return Compared(columns, is_known, match.is_seen)

    def records(self) -> Array:
        """All that the register says of each entry, as one text."""
        columns = {name: as_objects(values, len(self.ids)) for name, values in self.entries.columns.items()}
        records = [
            "; ".join(
                f"{name}: {_text(values[row])[:_LONGEST_VALUE]}"
                for name, values in columns.items()
                if values[row] is not None and not isinstance(values[row], bytes)
            )
            for row in range(len(self.ids))
        ]
        return np.array(records, dtype=object)

    def as_not_seen(self) -> Features:
        """The entries as rows to review. Fields of theirs that a review would write to get `old_` before them."""
        statuses, blank = np.full(len(self.ids), NOT_SEEN, dtype=object), np.full(len(self.ids), None)
        columns = {STATUS_FIELD: statuses, ENTRY_FIELD: self.ids, RECORD_FIELD: self.records()}
        return self.entries.beside_own(columns | dict.fromkeys(ALL_REVIEW_FIELDS, blank))

    def warn_of_distance(self, ground: Area | None) -> None:
        """Say why no entry has to do with the search."""
        if not len(self.ids):
            log.warning(tr("The register has no entries, so every detection is new."))
        elif ground:
            text = tr(
                "No entry of the register lies on the searched ground, so every detection is new. The register is "
                "around {} and the search around {}. If that is unexpected, check the register's CRS."
            )
            own_place = describe_place(self.entries.centres, self.entries.crs)
            log.warning(text.format(own_place, describe_place(ground.place, ground.crs)))


def verdicts_of(rows: Features) -> Array:
    """Each row's verdict in its plain spelling. It is empty for a row without one."""
    return np.array(value_names(as_objects(rows.column(VERDICT_FIELD), len(rows))), dtype=object)


def counts_in_words(known: int, new: int, not_seen: int) -> str:
    """The outcome of a comparison."""
    text = tr("Known detections: {:,}. New detections: {:,}. Entries on searched ground that were not seen: {:,}.")
    return text.format(known, new, not_seen)


def _text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
