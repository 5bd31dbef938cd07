"""Declares `testassociation`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import ReportOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Rasters
from ..framework.values import ShowCoordinates
from ..framework.vector_outputs import TableOutput
from ..framework.vectors import POINTS, POLYGONS, VectorLayer
from .study import study_parameters


class TestAssociation(Algorithm):
    """Tests of each factor."""

    call = "sites.association.assess_association"
    keywords = "kolmogorov-smirnov, kuiper, chi-square, significance"

    def displayName(self) -> str:
        return tr("Test association")

    def shortHelpString(self) -> str:
        return tr(
            "Tests, for each factor, whether the sites lie on other ground than random places do. Each site "
            "counts once. The report also gives the figure of Abou Diwan (2025), which counts cells."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Rasters(
                "FACTORS", tr("Factors"), help=tr("Every band is a factor. All are resampled to the grid of the first.")
            ),
            VectorLayer("SITES", tr("Known sites"), [POINTS, POLYGONS], help=tr("Points or outlines.")),
            Area("MASK", tr("Surveyed area"), help=tr("Polygons, or a raster that is 0 or nodata outside.")),
            *study_parameters(),
            ShowCoordinates(tr("Show the layers' names in the report"), advanced=True),
            TableOutput("OUTPUT", tr("Association tests"), help=tr("A row for each factor.")),
            ReportOutput(tr("Association report"), help=tr("The tests, with cumulative plots.")),
        ]

    def numbers(self) -> dict[str, str]:
        return {"ASSOCIATED": tr("Associated factors")}
