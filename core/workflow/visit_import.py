"""Bringing what was recorded in the field back into a survey."""

import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyproj import CRS

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath, draft_of, staged
from fieldwalker.common.verdicts import (
    DATE_FIELD,
    DRAWN,
    ID_FIELD,
    ORIGIN_FIELD,
    REVIEWER_FIELD,
    TYPE_FIELD,
    VERDICT_FIELD,
)
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.geopackage import editing
from fieldwalker.core.geo.layer_target import is_existing_geopackage
from fieldwalker.core.geo.sources import VectorInput, vector_source
from fieldwalker.core.geo.vector_output import write_features
from fieldwalker.core.geo.vectors import Features, as_objects, is_blank, layer_crs_of
from fieldwalker.core.parameters import checked
from fieldwalker.core.results import Result
from fieldwalker.core.survey.merging import lasting_ids
from fieldwalker.core.workflow import visits
from fieldwalker.core.workflow.survey_tables import SurveyTables

_FIELDS = (ID_FIELD, VERDICT_FIELD, TYPE_FIELD, REVIEWER_FIELD, DATE_FIELD, *visits.VISIT_FIELDS)
# In metres. The disc that stands for a point from the field is too small to pass for an outline.
_RADIUS_OF_A_MARK = 1.0
_MOST_NAMED = 10


@checked
def import_visits(package: AnyPath, detections: VectorInput) -> Result:
    """Write the visits of a field package into its survey, by id. Importing them again changes nothing.

    Args:
        package: The package's folder, as it came back from the field.
        detections: The survey's GeoPackage. It is changed in place.

    Returns:
        The figures `visit_count`, and `added_count` for the sites among them that are new to the survey.

    Example:
        print(fw.import_visits("field", "reviewed.gpkg").visit_count)
    """
    survey, file = SurveyTables.behind(detections), Path(package, visits.PACKAGE_FILE)
    if not is_existing_geopackage(survey.path) or survey.path.resolve() == file.resolve():
        text = tr("{} is not a survey's GeoPackage. Choose the survey that the package was made from.")
        raise FieldwalkerError(text.format(vector_source(detections)))
    if not file.is_file():
        raise FieldwalkerError(tr("{} contains no {}. Choose the field package's folder.").format(package, file.name))
    recorded = visits.recorded_in(file)
    is_added = is_blank(recorded.columns[ID_FIELD])
    kind = str(pyogrio.read_info(survey.path, survey.table)["geometry_type"])
    crs = layer_crs_of(survey.detections)
    added = _as_rows(recorded[is_added & shapely.is_geometry(recorded.shapes)], kind, crs)
    records = _dicts(recorded[~is_added]) + _dicts(added)

    with draft_of(survey.path) as draft:
        blank = dict.fromkeys(_FIELDS, np.full(len(added), None))
        origins = np.full(len(added), DRAWN, dtype=object)
        write_features(draft, [replace(added, columns=blank | {ORIGIN_FIELD: origins})], kind, survey.table)
        with editing(survey.path, draft) as edit:
            keys, rows = edit.rows(survey.table)
            ids = lasting_ids(replace(rows, crs=crs)).tolist()
            _check_ids(recorded.columns[ID_FIELD][~is_added].tolist(), set(ids), survey)
            stored = {name: (int(key), row) for name, key, row in zip(ids, keys, _dicts(rows), strict=True)}
            edit.add_fields(survey.table)
            fresh = [index for index, name in enumerate(added.columns[ID_FIELD]) if name not in stored]
            new_keys = edit.insert(survey.table, [(None, index + 1) for index in fresh])
            stored |= {added.columns[ID_FIELD][index]: (key, {}) for index, key in zip(fresh, new_keys, strict=True)}
            records = [each for each in records if each[ID_FIELD] in stored]
            for record in records:
                key, row = stored[record[ID_FIELD]]
                record[visits.PHOTO] = _copied_photo(record[visits.PHOTO], file.parent, survey.path)
                row |= (changes := _changes(row, record))
                edit.update(survey.table, [key], {name: np.array([value]) for name, value in changes.items()})
    log.info(tr("Visits in the package: {:,}. Sites added to the survey: {:,}.").format(len(records), len(fresh)))
    return Result(visit_count=len(records), added_count=len(fresh))


def _as_rows(points: Features, kind: str, crs: CRS | None) -> Features:
    """Sites that were added in the field, as the survey's kind of geometry, with ids from their places."""
    if "Point" not in kind:
        points = replace(points, shapes=shapely.buffer(points.shapes, _RADIUS_OF_A_MARK / metres_per_unit(points.crs)))
    rows = points.to_crs(crs)
    return rows.with_columns({ID_FIELD: lasting_ids(rows)})


def _dicts(rows: Features) -> list[dict[str, Any]]:
    columns = {name: as_objects(rows.column(name), len(rows)) for name in _FIELDS}
    return [{name: values[row] for name, values in columns.items()} for row in range(len(rows))]


def _check_ids(visited: list[str], known: set[str], survey: SurveyTables) -> None:
    unknown = [each for each in visited if each not in known]
    if unknown and len(unknown) == len(visited):
        text = tr("None of the visited sites is in {}. Choose the survey that the package was made from.")
        raise FieldwalkerError(text.format(survey.path.name))
    if unknown:
        text = tr(
            "Some visited sites ({:,}) are no longer in the survey, so their records stay only in the package: {}"
        )
        log.warning(text.format(len(unknown), ", ".join(unknown[:_MOST_NAMED])))


def _changes(row: Mapping[str, Any], record: Mapping[str, Any]) -> dict[str, Any]:
    """Notes and photos add to those of earlier visits. The latest visit gives the rest, and may settle the verdict."""
    changes = {ID_FIELD: record[ID_FIELD]}
    for name in (visits.NOTE, visits.PHOTO):
        if record[name] and record[name] not in (row.get(name) or ""):
            changes[name] = "\n".join(filter(None, (row.get(name), record[name])))
    latest = {name: record[name] for name in (visits.OUTCOME, visits.TYPE, visits.VISITOR, visits.DATE)}
    is_imported = all(row.get(name) == value for name, value in latest.items())
    if is_imported or (record[visits.DATE] and record[visits.DATE] < (row.get(visits.DATE) or "")):
        return changes
    changes |= latest
    if record[visits.TYPE]:
        changes[TYPE_FIELD] = record[visits.TYPE]
    if verdict := visits.VERDICT_OF_OUTCOME.get(record[visits.OUTCOME]):
        changes |= {VERDICT_FIELD: verdict, REVIEWER_FIELD: record[visits.VISITOR], DATE_FIELD: record[visits.DATE]}
    return changes


def _copied_photo(name: str | None, package: Path, survey: Path) -> str | None:
    """The path of its copy, from the survey's folder. Only files in the package are copied."""
    if not name:
        return None
    photo = (package / name).resolve()
    if not (photo.is_relative_to(package.resolve()) and photo.is_file()):
        log.warning(
            tr("The photo {} is not in the package's folder. Copy the whole folder from the phone.").format(name)
        )
        return None
    # Two phones may give their photos the same name.
    copy = Path(f"{survey.stem}_photos", f"{hashlib.sha256(photo.read_bytes()).hexdigest()[:8]}_{photo.name}")
    if not (survey.parent / copy).exists():
        with staged(survey.parent / copy) as draft:
            shutil.copyfile(photo, draft)
    return copy.as_posix()
