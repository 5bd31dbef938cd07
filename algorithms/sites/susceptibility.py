"""Declares `susceptibility`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import RasterOutput, ReportOutput
from ..framework.parameter import Parameter
from ..framework.styling import Classes, Ramp
from ..framework.values import Choice, Integer, Metres
from ..framework.vector_outputs import TableOutput
from .study import study_parameters


class Susceptibility(Algorithm):
    """The second of two steps."""

    call = "sites.susceptibility.map_susceptibility"
    keywords = "predictive model, frequency ratio, entropy, kvamme gain, auc"

    def displayName(self) -> str:
        return tr("Map site susceptibility")

    def shortHelpString(self) -> str:
        return tr(
            "Maps where sites like the known ones are likely, and tests the map on blocks of ground that it was not"
            " fitted to. Open water is left out. If only some land was surveyed, give that as the surveyed area."
        )

    def parameters(self) -> list[Parameter]:
        return [
            *study_parameters(),
            Choice("METHOD", tr("Method"), help=tr("The report compares all three.")),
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
                help=tr("Higher is more likely. It is not a probability."),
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
            ReportOutput(tr("Susceptibility report"), help=tr("The map with all its checks.")),
        ]

    def numbers(self) -> dict[str, str]:
        return {
            "AUC": tr("AUC on held-out blocks"),
            "AUC_LOW": tr("Its lower 95% limit"),
            "AUC_HIGH": tr("Its upper 95% limit"),
            "GAIN": tr("Gain of the top 10% on held-out blocks"),
        }
