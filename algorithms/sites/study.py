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
            help=tr("'default' counts sites. 'paper' counts their cells, as Abou Diwan (2025) does."),
            advanced=True,
        ),
        Integer(
            "FOOTPRINT",
            tr("Width of a point site (cells)"),
            help=tr("If empty, it is 1, or 4 with the counting 'paper'."),
            advanced=True,
        ),
        Integer(
            "CLASS_COUNT",
            tr("Classes of a continuous factor"),
            help=tr("With few sites, use few classes."),
            advanced=True,
        ),
        ShowCoordinates(tr("Show the layers' names in the report"), advanced=True),
        Seed(),
    ]
