"""Declares `measurefeatures`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.parameter import Parameter
from ..framework.rasters import Dem
from ..framework.searching import names_of_sites
from ..framework.styling import StyleFile
from ..framework.values import Metres
from ..framework.vector_outputs import VectorOutput
from ..framework.vectors import POINTS, POLYGONS, VectorLayer


class MeasureFeatures(Algorithm):
    """For the user's own points and outlines."""

    call = "workflow.measuring.measure_features"
    keywords = "size, length, width, height, depth, volume, orientation, outline, barrow, mound, pit"

    def displayName(self) -> str:
        return tr("Measure features")

    def shortHelpString(self) -> str:
        return tr(
            "Fits an oval to the mound or the pit at each point or rough outline, and measures it in metres. A "
            "point must lie on its feature.\n"
            "The field 'fit' says how well the oval fits the ground, from 0 to 1. Check those below 0.7 by eye."
        )

    def everyday_words(self) -> list[str]:
        return names_of_sites()

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            VectorLayer(
                "FEATURES", tr("Features"), [POINTS, POLYGONS], help=tr("Points or outlines. Their fields are kept.")
            ),
            Metres(
                "MAX_DIAMETER",
                tr("Maximum diameter at a point"),
                decimals=1,
                help=tr("Lower it if the oval covers the whole hill instead of the feature on it."),
                advanced=True,
            ),
            VectorOutput(
                "OUTPUT",
                tr("Measured features"),
                POLYGONS,
                required=True,
                style=StyleFile("labels"),
                help=tr("With length, width, bearing, diameter, height, depth, volume, altitude and fit."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"MEASURED_COUNT": tr("Features measured")}
