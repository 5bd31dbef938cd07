"""Declares `walkingtime`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choices import Choice
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem, Raster
from ..framework.styling import Ramp
from ..framework.values import Flag
from ..framework.vectors import LINES, POINTS, POLYGONS, VectorLayer


class WalkingTime(Algorithm):
    """Tobler's hiking function over a DEM."""

    call = "sites.walking_time.walking_time"
    keywords = "tobler, cost distance, path distance, catchment, hiking"

    def displayName(self) -> str:
        return tr("Walking time")

    def shortHelpString(self) -> str:
        return tr(
            "The hours that it takes to walk to or from the nearest target, by Tobler's hiking function. Nodata "
            "is a barrier. It needs 16 bytes of memory for each cell of the DEM."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            VectorLayer(
                "TARGETS",
                tr("Targets"),
                [POINTS, LINES, POLYGONS],
                help=tr("Streams, springs, settlements or any other features."),
            ),
            Choice(
                "DIRECTION",
                tr("Direction"),
                {"to": tr("To the target"), "from": tr("From the target")},
                help=tr("Walking uphill is slower, so the way back takes a different time."),
            ),
            Raster("FRICTION", tr("Friction"), help=tr("Multiplies the time: 1 on paths, about 1.67 off them.")),
            Flag(
                "SURFACE_DISTANCE",
                tr("Measure along the surface"),
                help=tr("Otherwise distances are as on the map."),
                advanced=True,
            ),
            RasterOutput("OUTPUT", tr("Walking time"), style=Ramp("Viridis"), help=tr("In hours.")),
        ]
