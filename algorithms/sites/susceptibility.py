"""Declares `susceptibility`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.files import ModelFile
from ..framework.outputs import ModelOutput, RasterOutput, ReportOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Dem, Rasters
from ..framework.styling import Classes, Ramp
from ..framework.suggestions import likely_sites
from ..framework.values import Choice, Flag, Integer, Metres, ShowCoordinates, Text
from ..framework.vector_outputs import TableOutput, VectorOutput
from ..framework.vectors import LINES, POINTS, POLYGONS, VectorLayer
from .study import study_parameters


class Susceptibility(Algorithm):
    """From a DEM or other factors, and known sites, to a map."""

    call = "sites.susceptibility.map_susceptibility"
    keywords = "predictive model, archaeological potential, maxent, frequency ratio, entropy, kvamme gain, auc"

    def displayName(self) -> str:
        return tr("Map site susceptibility")

    def shortHelpString(self) -> str:
        return tr(
            "Maps where sites like the known ones are likely, and tests the map on blocks of ground that it was not"
            " fitted to. Give it a DEM and the sites. If only some land was surveyed, give that as the surveyed area.\n"
            "The map also counts known sites nearby, and so shows where they cluster. Switch that off to publish it."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(help=tr("Its terrain factors are derived. Leave it empty to use only the other factors.")),
            Rasters(
                "FACTORS",
                tr("Other factors"),
                help=tr("Every band is a factor. All are brought to the DEM's grid, or else to the first one's."),
            ),
            VectorLayer(
                "SITES",
                tr("Known sites"),
                [POINTS, POLYGONS],
                help=tr("Points or outlines. With a saved model they only test it."),
                suggest=likely_sites,
            ),
            Area("MASK", tr("Area to map"), help=tr("Polygons, or a raster that is 0 or nodata outside.")),
            Area(
                "SURVEYED",
                tr("Surveyed area"),
                help=tr(
                    "Where people have looked. The model learns there. If empty, it learns from all that is mapped."
                ),
            ),
            Text(
                "LEAVE_OUT", tr("Factors to leave out"), help=tr("Their names or numbers, such as: Aspect; Elevation")
            ),
            Flag(
                "CLUSTERING",
                tr("Also count known sites nearby"),
                help=tr("For the ensemble. The map gains skill, but shows where known sites cluster."),
            ),
            Choice("METHOD", tr("Method"), help=tr("The report compares all four.")),
            ModelFile(
                "MODEL",
                tr("Saved model to apply"),
                help=tr("From an earlier run. It needs the same factors, or a DEM."),
                advanced=True,
            ),
            Area(
                "EFFORT",
                tr("Effort"),
                [POINTS, POLYGONS],
                help=tr("For a register without a survey: all its other records, or a raster of weights."),
                advanced=True,
            ),
            VectorLayer(
                "STREAMS",
                tr("Water"),
                [LINES, POLYGONS, POINTS],
                help=tr("If empty, streams are derived from the DEM."),
                advanced=True,
            ),
            *study_parameters(),
            ShowCoordinates(tr("Show the clustering and the layers' names in the report"), advanced=True),
            Metres(
                "BLOCK_SIZE",
                tr("Size of held-out blocks"),
                help=tr("If empty, the area is cut into about 25 blocks."),
                advanced=True,
            ),
            Integer("FOLDS", tr("Folds"), help=tr("How many times a share of the sites is held out."), advanced=True),
            Integer("SIMULATIONS", tr("Sets of random sites"), help=tr("For the report."), advanced=True),
            Choice(
                "CLASS_RULE",
                tr("Rule for the five classes"),
                help=tr("How the index is cut."),
                advanced=True,
            ),
            RasterOutput(
                "OUTPUT",
                tr("Susceptibility index"),
                style=Ramp("-RdYlBu"),
                help=tr("Higher is more likely. It is not a probability. Further bands show how unsure it is."),
                required=True,
            ),
            RasterOutput(
                "CLASSES",
                tr("Susceptibility classes"),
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
                help=tr("For another region. It holds terrain alone."),
                by_default=False,
            ),
            ReportOutput(tr("Susceptibility report"), help=tr("The map with all its checks.")),
        ]

    def numbers(self) -> dict[str, str]:
        return {
            "AUC": tr("AUC on held-out blocks"),
            "AUC_LOW": tr("Its lower 95% limit"),
            "AUC_HIGH": tr("Its upper 95% limit"),
            "GAIN": tr("Gain of the top 10% on held-out blocks"),
            "TERRAIN_AUC": tr("AUC of terrain alone"),
            "OUTSIDE_SHARE": tr("Share of the map outside what the model has seen"),
        }
