"""What is recorded of a site in the field. The form and the survey have the same fields."""

from pathlib import Path

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.verdicts import ACCEPTED, ID_FIELD, REJECTED, UNSURE
from fieldwalker.core.geo.sources import VectorSource
from fieldwalker.core.geo.vectors import Features, is_blank, read_stored_rows

OUTCOME, TYPE, NOTE, PHOTO, VISITOR, DATE = "visit", "visit_type", "visit_note", "visit_pic", "visit_by", "visit_on"
VISIT_FIELDS = (OUTCOME, TYPE, NOTE, PHOTO, VISITOR, DATE)
# The outcomes that settle a verdict. The others leave it as it was.
VERDICT_OF_OUTCOME = {"confirmed": ACCEPTED, "not_a_site": REJECTED, "unsure": UNSURE}

PACKAGE_FILE, SITES_TABLE = "fieldwork.gpkg", "sites"


def outcome_words() -> dict[str, str]:
    """By stored outcome."""
    return {
        "confirmed": tr("It is a site"),
        "not_a_site": tr("It is natural or modern"),
        "unsure": tr("Unsure"),
        "not_found": tr("Nothing to see"),
        "no_access": tr("No access"),
    }


def recorded_in(package: Path) -> Features:
    """The rows of a package's GeoPackage that were filled in or added in the field."""
    rows = read_stored_rows(VectorSource(str(package), SITES_TABLE, name=package.name))[1]
    if not {ID_FIELD, *VISIT_FIELDS} <= set(rows.columns):
        raise FieldwalkerError(tr("{} lacks the fields of a field package.").format(package))
    is_filled = ~np.all([is_blank(rows.columns[name]) for name in VISIT_FIELDS], axis=0)
    return rows[is_filled | is_blank(rows.columns[ID_FIELD])]
