"""What the review panel asks of the engine when the user adds a site, or redraws its outline."""

import numpy as np
import shapely

from fieldwalker.common.verdicts import ID_FIELD
from fieldwalker.core.geo.crs import parse_crs
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.sources import RasterInput, VectorInput
from fieldwalker.core.geo.vectors import Features, as_objects
from fieldwalker.core.results import Result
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
        fields |= {
            name: as_objects(each, 1)[0] for name, each in SurveyTables.behind(survey).register_columns(given).items()
        }
    return Result(outline=given.shapes[0].wkt, fields=fields)
