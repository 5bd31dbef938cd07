"""Declares `simulatefeatures`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choice_words import preset_words
from ..framework.choices import Choice
from ..framework.exclusions import drainage_parameters, exclusion_parameters
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Dem, TileSize
from ..framework.styling import Ramp, StyleFile
from ..framework.values import Integer, Metres, Number, Seed
from ..framework.vector_outputs import VectorOutput
from ..framework.vectors import POLYGONS


def _kind_words() -> dict[str, str]:
    return {
        "method1": tr("Tar kiln with a collection pit (method 1)"),
        "method2": tr("Tar kiln as a plain ring (method 2)"),
        "tar_kiln": tr("Tar kiln with a raised centre"),
        "mound": tr("Mound"),
        "damaged_mound": tr("Damaged mound"),
        "pit": tr("Pit"),
        "hearth": tr("Charcoal hearth"),
        "ring_bank": tr("Ring bank"),
        "ring_ditch": tr("Ring ditch"),
    }


def _look_alike_words() -> dict[str, str]:
    return {
        "mixed": tr("All kinds"),
        "mima_mound": tr("Mima mound"),
        "rock_outcrop": tr("Rock outcrop"),
        "thicket": tr("Thicket"),
        "spoil_heap": tr("Spoil heap"),
        "tipped_loads": tr("Heaps of dumped soil"),
        "hummock": tr("Hummock"),
        "hollow": tr("Natural hollow"),
        "small_hole": tr("Small hole"),
        "pond": tr("Pond"),
        "tree_throw": tr("Hole of a fallen tree"),
        "roundabout": tr("Roundabout"),
        "house_platform": tr("House platform"),
        "bank_end": tr("End of a bank"),
        "facets": tr("Triangles between sparse LiDAR points"),
        "golf_green": tr("Golf green"),
    }


class SimulateFeatures(Algorithm):
    """Training data for those who have none."""

    call = "simulation.simulate.simulate_features"
    keywords = "synthetic, training data, tar kiln, burial mound, pit, charcoal hearth, procedural"

    def displayName(self) -> str:
        return tr("Simulate features")

    def shortHelpString(self) -> str:
        return tr(
            "Adds simulated earthworks to a copy of your DEM and writes their outlines, to train a detector on "
            "(Peck et al. 2026).\n"
            "They avoid each other, steep slopes, streams and nodata. If they do not all fit, the error says how "
            "many do."
        )

    def parameters(self) -> list[Parameter]:
        usual = tr("If empty, the usual size for the kind of object is used.")
        return [
            Dem(),
            Choice(
                "KIND",
                tr("Kind of object"),
                _kind_words(),
                help=tr("Methods 1 and 2 are those of Peck et al. (2026)."),
            ),
            Integer("COUNT", tr("Number of objects"), help=tr("A few hundred are enough to train on.")),
            Metres("MIN_DIAMETER", tr("Minimum diameter"), help=usual, if_empty=tr("Usual for the kind of object")),
            Metres("MAX_DIAMETER", tr("Maximum diameter"), help=usual, if_empty=tr("Usual for the kind of object")),
            Metres(
                "MIN_HEIGHT", tr("Minimum height or depth"), help=usual, if_empty=tr("Usual for the kind of object")
            ),
            Metres(
                "MAX_HEIGHT", tr("Maximum height or depth"), help=usual, if_empty=tr("Usual for the kind of object")
            ),
            Integer(
                "LOOK_ALIKES",
                tr("Number of look-alikes"),
                help=tr("They are not marked as examples, so the detector learns to ignore them."),
            ),
            Choice(
                "LOOK_ALIKE_KIND",
                tr("Kind of look-alike"),
                _look_alike_words(),
                help=tr("Natural and modern things that look like sites."),
            ),
            Area(
                "MASK",
                tr("Area"),
                help=tr("Where objects may stand: polygons, or the cells of a raster that are neither 0 nor nodata."),
            ),
            Choice(
                "PRESET",
                tr("Style"),
                preset_words("Peck et al. (2026)"),
                help=tr("The recommended objects are weathered. The two kilns of Peck et al. (2026) have sharp steps."),
                advanced=True,
            ),
            Number(
                "MAX_SLOPE", tr("Maximum slope (%)"), help=tr("At an object's centre, and across it."), advanced=True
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
        return {"PLANTED_COUNT": tr("Objects added")}
