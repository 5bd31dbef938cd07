"""What the algorithms that compare sites with factors declare alike."""

from ...common.language import tr
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Rasters
from ..framework.values import Choice, Integer, Seed, ShowCoordinates
from ..framework.vectors import POINTS, POLYGONS, VectorLayer


def study_parameters() -> list[Parameter]:
    """The factors, the sites and the area."""
    return [
        Rasters("FACTORS", tr("Factors"), help=tr("Every band is a factor. All are brought to the first one's grid.")),
        VectorLayer("SITES", tr("Known sites"), [POINTS, POLYGONS], help=tr("Points or outlines.")),
        Area("MASK", tr("Surveyed area"), help=tr("Polygons, or a raster that is 0 or nodata outside.")),
        Choice(
            "PRESET",
            tr("Counting"),
            help=tr("The default counts sites; the paper counts their cells."),
            advanced=True,
        ),
        Integer(
            "FOOTPRINT",
            tr("Width of a point site (cells)"),
            help=tr("Unset, it is 1, or the paper's 4."),
            advanced=True,
        ),
        Integer("CLASS_COUNT", tr("Classes of a continuous factor"), help=tr("Fewer suit fewer sites."), advanced=True),
        ShowCoordinates(tr("Show the layers' names in the report"), advanced=True),
        Seed(),
    ]
