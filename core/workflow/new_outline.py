"""What the review panel asks of the engine when the user adds a site, or redraws its outline."""

import numpy as np
import shapely

from fieldwalker.common.verdicts import ENTRY_FIELD, ID_FIELD, RECORD_FIELD, REGISTER_TABLE, REJECTED, VERDICT_FIELD
from fieldwalker.core.geo.crs import parse_crs
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.sources import RasterInput, VectorInput
from fieldwalker.core.geo.vectors import Features, as_objects, read_stored_rows
from fieldwalker.core.results import Result
from fieldwalker.core.survey.known_sites import USUAL_DISTANCE, Register, verdicts_of
from fieldwalker.core.survey.merging import lasting_ids
from fieldwalker.core.survey.outlining import outlined
from fieldwalker.core.workflow.survey_tables import SurveyTables


def new_outline(dem: RasterInput, mark: str, crs: str | None, survey: VectorInput | None = None) -> Result:
    """The `outline` for a mark, both as WKT in `crs`, and its `fields`. A point is fitted, and a polygon is kept.

    The outline is None if nothing fits at a point. With a `survey`, the fields give its entry in the register.
    """
    given = Features(np.array([shapely.make_valid(shapely.from_wkt(mark), method="structure")]), {}, parse_crs(crs))
    with open_dem(dem, for_earthworks=True) as terrain:
        found = outlined(given.to_crs(terrain.grid.crs).shapes[0], terrain, keeps_outline=True)
    if not given.shapes[0].area:
        if found is None:
            return Result(outline=None)
        given = Features(np.array([found.shape]), {}, terrain.grid.crs).to_crs(given.crs)
    fields = {ID_FIELD: lasting_ids(given)[0], **(found.sizes if found else {})}
    if survey is not None:
        fields |= _register_fields(given, SurveyTables.behind(survey))
    return Result(outline=given.shapes[0].wkt, fields=fields)


def _register_fields(new: Features, survey: SurveyTables) -> dict[str, object]:
    """It may take an entry that no other detection has, or join a group whose polygon holds it."""
    if (entries := survey.read(REGISTER_TABLE)) is None:
        return {}
    rows = read_stored_rows(survey.detections, [ENTRY_FIELD, VERDICT_FIELD], has_shapes=False)[1]
    taken = set(as_objects(rows.column(ENTRY_FIELD), len(rows))[verdicts_of(rows) != REJECTED])
    is_free = np.array([each not in taken for each in entries.columns[ENTRY_FIELD]], dtype=bool)
    entries = entries[is_free | shapely.contains(entries.shapes, new.to_crs(entries.crs).shapes[0].centroid)]
    compared = Register(entries, entries.columns[ENTRY_FIELD]).compare(new, USUAL_DISTANCE)
    fields = {name: as_objects(values, 1)[0] for name, values in compared.columns.items()}
    records = dict(zip(entries.columns[ENTRY_FIELD], entries.columns[RECORD_FIELD], strict=True))
    return fields | {RECORD_FIELD: records.get(fields[ENTRY_FIELD])}
