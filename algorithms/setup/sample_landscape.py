"""Declares `samplelandscape`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.styling import StyleFile
from ..framework.values import Integer, Metres, Seed
from ..framework.vector_outputs import VectorOutput
from ..framework.vectors import POINTS, POLYGONS


class SampleLandscape(Algorithm):
    """Data to try the other algorithms on."""

    call = "simulation.landscape.sample_landscape"
    keywords = "demo, example, synthetic, terrain, burial mound"

    def displayName(self) -> str:
        return tr("Make sample landscape")

    def shortHelpString(self) -> str:
        return tr(
            "Generates a DEM of hills, streams, fields and tracks, with burial mounds among rocks, spoil heaps "
            "and hummocks. Use it to try Fieldwalker without data of your own. Each random seed gives another "
            "landscape."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Metres("SIZE", tr("Width"), help=tr("The landscape is a square of up to 3,000 cells a side.")),
            Integer("COUNT", tr("Number of mounds"), help=tr("They are 10 to 30 m across.")),
            Integer("OTHER_COUNT", tr("Number of other sites"), help=tr("Pits, rings and charcoal hearths.")),
            Seed(advanced=False),
            Metres("CELL_SIZE", tr("Cell size"), help=tr("Smaller cells take longer."), advanced=True),
            RasterOutput("OUTPUT", tr("Sample DEM"), style=StyleFile("terrain"), help=tr("Heights in metres.")),
            VectorOutput(
                "LABELS",
                tr("Sample sites"),
                POLYGONS,
                style=StyleFile("labels"),
                help=tr("The outlines of all sites."),
            ),
            VectorOutput(
                "REGISTER",
                tr("Sample register"),
                POINTS,
                help=tr("Points near two of every three sites, and one where nothing is left."),
                by_default=False,
            ),
        ]
