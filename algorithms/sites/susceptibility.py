"""Declares `susceptibility`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choice_words import classing_words
from ..framework.choices import Choice, Ticked
from ..framework.files import ModelFile
from ..framework.outputs import ModelOutput, RasterOutput, ReportOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Dem, Rasters
from ..framework.styling import Classes, Ramp
from ..framework.suggestions import likely_sites
from ..framework.values import Flag, Integer, Metres, ShowCoordinates
from ..framework.vector_outputs import TableOutput, VectorOutput
from ..framework.vectors import LINES, POINTS, POLYGONS, VectorLayer
from .study import study_parameters


class Susceptibility(Algorithm):
    """From a DEM or other factors, and known sites, to a map."""

    call = "sites.susceptibility.map_susceptibility"
    keywords = "predictive model, archaeological potential, maxent, frequency ratio, entropy, kvamme gain, auc"

    def displayName(self) -> str:
        return tr("Map archaeological potential")

    def shortHelpString(self) -> str:
        return tr(
            "Maps where sites like the known ones are likely. It tests the map on blocks of land that it did not "
            "learn from. Give it a DEM and the known sites. If only some of the land was surveyed, give that as "
            "the surveyed area.\n"
            "The map also counts known sites nearby, so it shows where they cluster. Switch that off before you "
            "publish it."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(help=tr("The terrain factors are computed from it. Leave it empty to use only the other factors.")),
            Rasters(
                "FACTORS",
                tr("Other factors"),
                help=tr(
                    "Every band is a factor. All are resampled to the grid of the DEM, or else to that of the first."
                ),
            ),
            VectorLayer(
                "SITES",
                tr("Known sites"),
                [POINTS, POLYGONS],
                help=tr("Points or outlines. With a saved model, they are used only to test it."),
                suggest=likely_sites,
            ),
            Area("MASK", tr("Area"), help=tr("Polygons, or a raster that is 0 or nodata outside.")),
            Area(
                "SURVEYED",
                tr("Surveyed area"),
                help=tr(
                    "Where people have looked for sites. The model learns only there. If empty, it learns from "
                    "the whole area."
                ),
            ),
            Ticked(
                "LEAVE_OUT",
                tr("Factors to leave out"),
                "factors",
                help=tr("Tick the factors that the model must not use."),
                if_empty=tr("None"),
            ),
            Flag(
                "CLUSTERING",
                tr("Also count known sites nearby"),
                help=tr("Only for the ensemble. The map predicts better, but shows where known sites cluster."),
            ),
            Choice(
                "METHOD",
                tr("Method"),
                {
                    "ensemble": tr("Ensemble"),
                    "entropy": tr("Shannon's entropy"),
                    "ratio": tr("Frequency ratio"),
                    "logistic": tr("Spline logistic"),
                },
                help=tr("The report compares all four."),
            ),
            ModelFile(
                "MODEL",
                tr("Saved model to apply"),
                help=tr("From an earlier run. It needs the same factors, or a DEM."),
                advanced=True,
            ),
            Area(
                "EFFORT",
                tr("Where people have looked"),
                [POINTS, POLYGONS],
                help=tr("If no surveyed area is known: all other records of the register, or a raster of weights."),
                advanced=True,
            ),
            VectorLayer(
                "STREAMS",
                tr("Water"),
                [LINES, POLYGONS, POINTS],
                help=tr("If empty, streams are computed from the DEM."),
                advanced=True,
            ),
            *study_parameters(),
            ShowCoordinates(tr("Show the clustering and the layers' names in the report"), advanced=True),
            Metres(
                "BLOCK_SIZE",
                tr("Size of the test blocks"),
                help=tr("If empty, the area is cut into about 25 blocks."),
                advanced=True,
                if_empty=tr("About 25 blocks"),
            ),
            Integer(
                "FOLDS",
                tr("Number of test rounds (folds)"),
                help=tr("In each round, the model is tested on other sites."),
                advanced=True,
            ),
            Integer(
                "SIMULATIONS",
                tr("Sets of random sites"),
                help=tr("The report compares the known sites with so many sets of random places."),
                advanced=True,
            ),
            Choice(
                "CLASS_RULE",
                tr("Rule for the five classes"),
                classing_words(),
                help=tr("How the potential is divided into classes."),
                advanced=True,
            ),
            RasterOutput(
                "OUTPUT",
                tr("Archaeological potential"),
                style=Ramp("-RdYlBu"),
                help=tr(
                    "Higher is more likely, but it is not a probability. The other bands show how uncertain it is."
                ),
                required=True,
            ),
            RasterOutput(
                "CLASSES",
                tr("Classes of potential"),
                style=Classes("-RdYlBu"),
                help=tr("From very low to very high."),
            ),
            TableOutput(
                "RATIOS", tr("Class ratios"), help=tr("A row for each class of each factor."), by_default=False
            ),
            TableOutput("WEIGHTS", tr("Factor weights"), help=tr("A row for each factor."), by_default=False),
            VectorOutput(
                "NEXT_SURVEY",
                tr("Places to survey next"),
                POINTS,
                help=tr("Where a survey would teach the model most."),
                by_default=False,
            ),
            ModelOutput(
                "MODEL_OUTPUT",
                tr("Saved model"),
                help=tr(
                    "To use in another region. It contains only what was learned from the factors, and no coordinates."
                ),
                by_default=False,
            ),
            ReportOutput(tr("Report on the potential"), help=tr("The map with all its checks.")),
        ]

    def numbers(self) -> dict[str, str]:
        return {
            "AUC": tr("AUC on the test blocks"),
            "AUC_LOW": tr("Lower 95% limit of the AUC"),
            "AUC_HIGH": tr("Upper 95% limit of the AUC"),
            "GAIN": tr("Gain of the top 10% on the test blocks"),
            "TERRAIN_AUC": tr("AUC of terrain alone"),
            "OUTSIDE_SHARE": tr("Share of the map that is unlike the training area"),
        }
