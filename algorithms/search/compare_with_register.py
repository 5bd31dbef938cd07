"""Declares `comparewithregister`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.parameter import Parameter
from ..framework.rasters import Area
from ..framework.searching import register_parameters
from ..framework.styling import StyleFile
from ..framework.values import Number
from ..framework.vector_outputs import VectorOutput
from ..framework.vectors import ANY_GEOMETRY, POINTS, POLYGONS, VectorLayer


class CompareWithRegister(Algorithm):
    """Tells new sites from known ones."""

    call = "workflow.register_comparison.compare_with_register"
    keywords = "register, HER, SMR, inventory, known sites, new sites, not seen, match"

    def displayName(self) -> str:
        return tr("Compare with a register")

    def shortHelpString(self) -> str:
        return tr(
            "Marks each detection as known or new, and lists the entries of the register that lie on searched "
            "ground and have no detection.\n"
            "An entry matches one detection, and may lie some distance from it. A polygon round a group, such as "
            "a cemetery, matches all detections in it. Rejected detections match nothing."
        )

    def parameters(self) -> list[Parameter]:
        return [
            VectorLayer(
                "DETECTIONS", tr("Detections"), [POLYGONS, POINTS], help=tr("From any detector. Their fields are kept.")
            ),
            *register_parameters(advanced=False),
            Number(
                "THRESHOLD",
                tr("Minimum score of new detections"),
                help=tr(
                    "Detections with a lower score are kept only if they are known, or have a verdict. If empty, "
                    "all are kept."
                ),
                if_empty=tr("Keep all"),
                decimals=3,
            ),
            Area(
                "AREA",
                tr("Searched area"),
                help=tr(
                    "Polygons, or the DEM. Only the searched ground inside it counts. If empty, all the searched "
                    "ground counts."
                ),
                advanced=True,
            ),
            VectorOutput(
                "OUTPUT",
                tr("Known and new detections"),
                ANY_GEOMETRY,
                required=True,
                style=StyleFile("compared"),
                help=tr("They get the fields 'status', 'reg_id' and 'reg_dist', which is in metres."),
            ),
            VectorOutput(
                "NOT_SEEN",
                tr("Entries not seen"),
                ANY_GEOMETRY,
                style=StyleFile("not_seen"),
                help=tr("They keep their own fields, and get 'status' and 'reg_id'."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {
            "KNOWN_COUNT": tr("Known detections"),
            "NEW_COUNT": tr("New detections"),
            "NOT_SEEN_COUNT": tr("Entries not seen"),
        }
