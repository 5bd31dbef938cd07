"""Each site as an entry of a gazetteer, and as a row of its table."""

from collections.abc import Sequence

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.common.site_words import confidence_words, kind_words, printable, verdict_words
from fieldwalker.common.verdicts import (
    CONFIDENCE_FIELD,
    DATE_FIELD,
    DISTANCE_FIELD,
    ENTRY_FIELD,
    ID_FIELD,
    KNOWN,
    NEW,
    NOTE_FIELD,
    ORIGIN_FIELD,
    RECORD_FIELD,
    REVIEWER_FIELD,
    SIZE_FIELDS,
    STATUS_FIELD,
    VERDICT_FIELD,
)
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.grid_reference import grid_reference
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.reports.document import Block, Grid, Heading, Picture
from fieldwalker.core.workflow import visits
from fieldwalker.core.workflow.catalogue import Site

_TEXTS = (STATUS_FIELD, VERDICT_FIELD, CONFIDENCE_FIELD, ORIGIN_FIELD, visits.OUTCOME)
# Free text may name a place, and a register's id leads to one.
_PRIVATE_TEXTS = (ENTRY_FIELD, NOTE_FIELD, REVIEWER_FIELD, DATE_FIELD, visits.NOTE, visits.VISITOR, visits.DATE)


def kind_in_words(site: Site) -> str:
    """Its type. The bundled detector's classes are translated."""
    return kind_words().get(site.kind.lower(), site.kind) or tr("feature")


def entry(number: int, site: Site, plate: bytes | None, grid_code: int | None, *, is_public: bool) -> list[Block]:
    """A heading, a picture if there is one, and the facts that are known."""
    facts = {
        tr("Register"): _register_in_words(site, is_public),
        tr("Grid reference"): "" if is_public else _place_in_words(site, grid_code),
        tr("Assessment"): _assessment(site, is_public),
        tr("Measurements"): site.sizes,
        tr("Note"): "" if is_public else site.text(NOTE_FIELD),
        tr("Field visit"): _visit_in_words(site, is_public),
    }
    pictures = [Picture(plate, tr("Relief and profiles of {}").format(site.text(ID_FIELD)))] if plate else []
    heading = Heading(f"{number}. {site.text(ID_FIELD)}: {kind_in_words(site)}", level=2)
    return [heading, *pictures, Grid([(name, text) for name, text in facts.items() if text], widths=(1, 4))]


def _register_in_words(site: Site, is_public: bool) -> str:
    status = site.text(STATUS_FIELD) if ENTRY_FIELD in site.fields else ""
    if status != KNOWN:
        return tr("New: not in the register") if status == NEW else ""
    if is_public:
        return tr("Known")
    known = tr("Known as {}, which lies {} m from the outline").format(
        site.text(ENTRY_FIELD), site.text(DISTANCE_FIELD)
    )
    return "\n".join(filter(None, (known, site.text(RECORD_FIELD))))


def _place_in_words(site: Site, grid_code: int | None) -> str:
    parts = [grid_reference(site.place[0], site.place[1], grid_code)]
    if site.degrees is not None:
        east, north = site.degrees
        parts.append(f"({abs(north):.5f}° {'N' if north >= 0 else 'S'}, {abs(east):.5f}° {'E' if east >= 0 else 'W'})")
    if isinstance(altitude := site.fields.get("altitude"), float):
        parts.append(tr("at an altitude of {:,.0f} m").format(altitude))
    return " ".join(parts)


def _assessment(site: Site, is_public: bool) -> str:
    verdict, confidence, score = site.text(VERDICT_FIELD), site.text(CONFIDENCE_FIELD), site.fields.get("score")
    parts = [verdict_words().get(verdict, verdict)]
    if not is_public and (who := ", ".join(filter(None, map(site.text, (REVIEWER_FIELD, DATE_FIELD))))):
        parts[0] += f" ({who})"
    if confidence:
        parts.append(tr("confidence: {}").format(confidence_words().get(confidence, confidence)))
    if isinstance(score, float):
        parts.append(tr("detector's score: {:.2f}").format(score))
    return "; ".join(parts)


def _visit_in_words(site: Site, is_public: bool) -> str:
    outcome = visits.outcome_words().get(site.text(visits.OUTCOME), "")
    details = () if is_public else map(site.text, (visits.DATE, visits.VISITOR, visits.NOTE))
    return "; ".join(filter(None, (outcome, *details)))


def site_table(sites: Sequence[Site], grid_code: int | None, *, is_public: bool) -> Features:
    """A row for each entry. Lengths are metres."""

    def texts(values: list[str]) -> Array:
        return np.array([printable(each) or None for each in values], dtype=object)

    def numbers(values: list[object]) -> Array:
        return np.array([each if isinstance(each, int | float) else np.nan for each in values], dtype=float)

    columns = {
        "number": np.arange(1, len(sites) + 1),
        ID_FIELD: texts([site.text(ID_FIELD) for site in sites]),
        "type": texts([site.kind for site in sites]),
    }
    columns |= {name: texts([site.text(name) for site in sites]) for name in _TEXTS}
    columns |= {name: numbers([site.fields.get(name) for site in sites]) for name in ("score", *SIZE_FIELDS)}
    if is_public:
        del columns["altitude"]
        return Features(np.full(len(sites), None), columns)
    places = np.reshape([site.place for site in sites], (-1, 2))
    degrees = np.reshape([(np.nan, np.nan) if site.degrees is None else site.degrees for site in sites], (-1, 2))
    columns["grid_ref"] = texts([grid_reference(x, y, grid_code) for x, y in places])
    columns |= dict(zip(("x", "y", "longitude", "latitude"), (*places.round(1).T, *degrees.round(6).T), strict=True))
    columns |= {name: texts([site.text(name) for site in sites]) for name in _PRIVATE_TEXTS}
    return Features(np.full(len(sites), None), columns)
