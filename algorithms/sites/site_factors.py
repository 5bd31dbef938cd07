"""Declares `sitefactors`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choice_words import preset_words
from ..framework.choices import Choice
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Dem
from ..framework.styling import Ramp
from ..framework.values import Metres, Number
from ..framework.vectors import LINES, POINTS, POLYGONS, VectorLayer


class SiteFactors(Algorithm):
    """The factors that `susceptibility` derives from a DEM."""

    call = "sites.terrain_factors.site_factors"
    keywords = "predictive model, variables, slope, aspect, water"

    def displayName(self) -> str:
        return tr("Terrain factors for archaeological potential")

    def shortHelpString(self) -> str:
        return tr(
            "Computes walking time to water, slope, slope position, aspect and elevation, and how high each cell "
            "stands above its surroundings. Use the result in 'Map archaeological potential'. It needs 22 bytes "
            "of memory for each cell of the DEM."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            VectorLayer(
                "STREAMS",
                tr("Water"),
                [LINES, POLYGONS, POINTS],
                help=tr("If empty, streams are computed from the DEM."),
            ),
            Area("MASK", tr("Area"), help=tr("Polygons, or a raster that is 0 or nodata outside.")),
            Choice(
                "PRESET",
                tr("Factors"),
                preset_words("Abou Diwan (2025)"),
                help=tr(
                    "Abou Diwan (2025) has five factors with fixed classes. The recommended set adds the height "
                    "above the surroundings at several scales."
                ),
            ),
            Number(
                "MIN_AREA",
                tr("Minimum drained area of a stream (km²)"),
                help=tr("If empty, it is the mean over all cells, as in Abou Diwan (2025)."),
                advanced=True,
                if_empty=tr("The mean of all cells"),
                decimals=4,
            ),
            Metres(
                "RADIUS",
                tr("Radius of slope position"),
                help=tr("The mean elevation is taken in a circle of this radius."),
                advanced=True,
            ),
            RasterOutput(
                "OUTPUT", tr("Terrain factors"), style=Ramp("Viridis"), help=tr("A named band for each factor.")
            ),
        ]
