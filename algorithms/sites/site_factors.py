"""Declares `sitefactors`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Dem
from ..framework.styling import Ramp
from ..framework.values import Choice, Metres, Number
from ..framework.vectors import LINES, POINTS, POLYGONS, VectorLayer


class SiteFactors(Algorithm):
    """The factors that `susceptibility` derives from a DEM."""

    call = "sites.terrain_factors.site_factors"
    keywords = "predictive model, variables, slope, aspect, water"

    def displayName(self) -> str:
        return tr("Terrain factors for site prediction")

    def shortHelpString(self) -> str:
        return tr(
            "Derives walking time to water, slope, slope position, aspect and elevation, and how each cell stands "
            "above its surroundings at several scales. Give the result to 'Map site susceptibility'. It holds the "
            "whole DEM in memory, at 22 bytes a cell."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            VectorLayer(
                "STREAMS",
                tr("Water"),
                [LINES, POLYGONS, POINTS],
                help=tr("If empty, streams are derived from the DEM."),
            ),
            Area("MASK", tr("Area"), help=tr("Polygons, or a raster that is 0 or nodata outside.")),
            Choice(
                "PRESET",
                tr("Factors"),
                help=tr(
                    "'paper' gives the five factors of Abou Diwan (2025) and their classes. 'default' adds scales."
                ),
            ),
            Number(
                "MIN_AREA",
                tr("Minimum drained area of a stream (km²)"),
                help=tr("If empty, it is the mean over all cells, as in Abou Diwan (2025)."),
                advanced=True,
            ),
            Metres(
                "RADIUS",
                tr("Radius of slope position"),
                help=tr("The circle in which mean elevation is taken."),
                advanced=True,
            ),
            RasterOutput("OUTPUT", tr("Site factors"), style=Ramp("Viridis"), help=tr("A named band for each factor.")),
        ]
