"""The fields of a layer of detections that both processes know. Stored values are never translated."""

from __future__ import annotations

from collections.abc import Collection

from .errors import FieldwalkerError
from .language import tr
from .names import find_name

VERDICT_FIELD, TYPE_FIELD = "verdict", "site_type"
REVIEW_FIELDS = (VERDICT_FIELD, TYPE_FIELD, "confidence", "site_note")
ACCEPTED, REJECTED, UNSURE = "accepted", "rejected", "unsure"

ID_FIELD, ORIGIN_FIELD, SEARCH_FIELD = "site_id", "origin", "search"
DETECTED, DRAWN = "detected", "drawn"

# The table of a GeoPackage that holds the ground of each search.
SEARCHED_TABLE = "searched"


def review_fields_among(names: Collection[str]) -> list[str]:
    """A layer's fields of a review, in its own spelling. Without a verdict, `confidence` is another program's."""
    if find_name(VERDICT_FIELD, names) is None:
        return []
    return [own for name in REVIEW_FIELDS if (own := find_name(name, names))]


def would_lose_work(layer: object) -> FieldwalkerError:
    """The error for an output that holds the user's work and cannot be updated."""
    return FieldwalkerError(
        tr(
            "{} holds verdicts, notes or rows of your own, which this run could not keep. Choose another name for "
            "the output."
        ).format(layer)
    )
