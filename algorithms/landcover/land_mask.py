"""Declares `landmask`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choices import Ticked
from ..framework.files import ModelFile
from ..framework.outputs import ModelOutput, RasterOutput, ReportOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Raster
from ..framework.styling import Classes, Ramp
from ..framework.values import Field, Integer, Number, Seed, ShowCoordinates
from ..framework.vectors import POLYGONS, VectorLayer


class LandMask(Algorithm):
    """Where mounds are possible."""

    call = "landcover.land_mask.land_mask"
    keywords = "Sentinel-2, land cover, random forest, classification, soil"

    def displayName(self) -> str:
        return tr("Land mask")

    def shortHelpString(self) -> str:
        return tr(
            "Learns from your polygons where mounds are possible, such as on grass, on fields and in forest, and "
            "where they are not, such as on roofs, roads, rock and water (Berganzo-Besga et al. 2021).\n"
            "Use the mask as the area in 'Detect features' or 'Filter detections'. Its accuracy is tested on "
            "polygons that it did not learn from."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Raster("INPUT", tr("Composite"), argument="composite", help=tr("All its bands are used.")),
            VectorLayer(
                "TRAINING", tr("Training polygons"), [POLYGONS], help=tr("A dozen or more of each kind of ground.")
            ),
            Field("FIELD", tr("Field with the land cover"), "TRAINING", help=tr("Numbers or words.")),
            Ticked(
                "SUITABLE",
                tr("Values where mounds are possible"),
                "values_of_field",
                help=tr("All other values are unsuitable."),
                if_empty=tr("None"),
            ),
            Number(
                "THRESHOLD", tr("Minimum share of votes"), help=tr("A lower value hides fewer mounds."), advanced=True
            ),
            ModelFile("MODEL", tr("Saved random forest"), help=tr("Instead of training polygons."), advanced=True),
            Integer(
                "TREES",
                tr("Trees"),
                help=tr("More trees are slower, and give slightly steadier results."),
                advanced=True,
            ),
            ShowCoordinates(tr("Show the layers' names in the report"), advanced=True),
            Seed(),
            RasterOutput(
                "OUTPUT",
                tr("Land mask"),
                style=Classes("RdYlGn"),
                help=tr("1 where mounds are possible, and 0 elsewhere."),
            ),
            RasterOutput(
                "PROBABILITY",
                tr("Probability"),
                style=Ramp("RdYlGn"),
                help=tr("The share of trees that vote for suitable ground."),
            ),
            ModelOutput(
                "MODEL_OUTPUT", tr("Random forest"), by_default=False, help=tr("To make masks from other composites.")
            ),
            ReportOutput(tr("Report"), help=tr("The mask, and its accuracy for each value.")),
        ]

    def numbers(self) -> dict[str, str]:
        return {
            "ACCURACY": tr("Accuracy in the test"),
            "BALANCED_ACCURACY": tr("Mean accuracy of the two kinds of ground"),
            "SUITABLE_SHARE": tr("Share of the ground that is suitable"),
        }
