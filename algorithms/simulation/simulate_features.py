"""Declares `simulatefeatures`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.exclusions import drainage_parameters, exclusion_parameters
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Dem, TileSize
from ..framework.styling import Ramp, StyleFile
from ..framework.values import Choice, Integer, Metres, Number, Seed
from ..framework.vector_outputs import VectorOutput
from ..framework.vectors import POLYGONS


class SimulateFeatures(Algorithm):
    """Training data for those who have none."""

    call = "simulation.simulate.simulate_features"
    keywords = "synthetic, training data, tar kiln, burial mound, pit, charcoal hearth, procedural"

    def displayName(self) -> str:
        return tr("Simulate features")

    def shortHelpString(self) -> str:
        return tr(
            "Plants made-up earthworks in your DEM and writes their outlines, to train a detector on "
            "(Peck et al. 2026).\n"
            "They keep clear of each other, of steep slopes, of drainage and of nodata. If they do not all fit, the "
            "error says how many do."
        )

    def parameters(self) -> list[Parameter]:
        usual = tr("If empty, the usual size for the kind of object is used.")
        return [
            Dem(),
            Choice(
                "KIND",
                tr("Kind of object"),
                help=tr(
                    "method1: a berm round a sunken floor, with a collection pit. method2: a plain ring. "
                    "tar_kiln: a raised centre in a ditch. hearth: a charcoal burners' platform."
                ),
            ),
            Integer("COUNT", tr("Number of objects"), help=tr("A few hundred are enough to train on.")),
            Metres("MIN_DIAMETER", tr("Minimum diameter"), help=usual),
            Metres("MAX_DIAMETER", tr("Maximum diameter"), help=usual),
            Metres("MIN_HEIGHT", tr("Minimum height or depth"), help=usual),
            Metres("MAX_HEIGHT", tr("Maximum height or depth"), help=usual),
            Integer(
                "LOOK_ALIKES", tr("Number of look-alikes"), help=tr("They get no label, and so teach what to ignore.")
            ),
            Choice("LOOK_ALIKE_KIND", tr("Kind of look-alike"), help=tr("mixed takes all in turn.")),
            Area(
                "MASK",
                tr("Area"),
                help=tr("Where objects may stand: polygons, or the cells of a raster that are neither 0 nor nodata."),
            ),
            Choice(
                "PRESET",
                tr("Style"),
                help=tr("Objects are weathered, except with 'paper': the two kilns of Peck et al. have hard steps."),
                advanced=True,
            ),
            Number(
                "MAX_SLOPE", tr("Steepest slope (%)"), help=tr("At an object's centre, and across it."), advanced=True
            ),
            *drainage_parameters(advanced=True),
            *exclusion_parameters(advanced=True),
            Seed(),
            TileSize(),
            RasterOutput(
                "OUTPUT",
                tr("DEM with objects"),
                style=StyleFile("terrain"),
                help=tr("On the input's grid and in its unit."),
            ),
            VectorOutput(
                "LABELS",
                tr("Simulated objects"),
                POLYGONS,
                style=StyleFile("labels"),
                help=tr("Outlines with class and size."),
            ),
            RasterOutput(
                "LABEL_RASTER",
                tr("Object ids"),
                style=Ramp("Spectral"),
                by_default=False,
                help=tr("Each object's id, and 0 elsewhere."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"PLANTED_COUNT": tr("Objects planted")}
