"""Declares `filterdetections`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choices import Choice
from ..framework.exclusions import drainage_parameters, exclusion_parameters
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Dem
from ..framework.styling import StyleFile
from ..framework.values import Metres, Number
from ..framework.vector_outputs import VectorOutput
from ..framework.vectors import ANY_GEOMETRY, POINTS, POLYGONS, VectorLayer


class FilterDetections(Algorithm):
    """The post-processing of Peck et al."""

    call = "detection.filtering.filter_detections"
    keywords = "profile, dome, pit, false positives, drainage, post-processing, land mask"

    def displayName(self) -> str:
        return tr("Filter detections")

    def shortHelpString(self) -> str:
        return tr(
            "Rejects detections that have the wrong profile or are too small, and those near streams, near other "
            "features or outside an area. The profile is a pit, a dome or ambiguous, by the method of Peck et al. "
            "(2026).\n"
            "Nothing is lost: rejected detections go into a second layer, with the reasons. Mounds are rejected "
            "only near streams that you give as a layer."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            VectorLayer(
                "DETECTIONS", tr("Detections"), [POLYGONS, POINTS], help=tr("From any detector. Their fields are kept.")
            ),
            Choice(
                "REJECT",
                tr("Profiles to reject"),
                {"domes": tr("Domes"), "pits": tr("Pits"), "none": tr("None")},
                help=tr(
                    "The automatic choice follows each detection's class: it rejects domes among kilns and pits, "
                    "and pits among mounds."
                ),
            ),
            Number("MIN_AREA", tr("Minimum size (m²)"), help=tr("Smaller detections are rejected.")),
            *drainage_parameters(advanced=False),
            *exclusion_parameters(advanced=False),
            Area(
                "MASK",
                tr("Area"),
                help=tr(
                    "Polygons, which a detection must touch. Or a raster, such as a land mask, which must have a "
                    "value at its centre."
                ),
            ),
            Metres("RADIUS", tr("Radius of points"), help=tr("For detections that are points."), advanced=True),
            VectorOutput(
                "OUTPUT",
                tr("Kept detections"),
                ANY_GEOMETRY,
                required=True,
                style=StyleFile("detections"),
                help=tr("They get the field 'profile'."),
            ),
            VectorOutput(
                "REJECTED",
                tr("Rejected detections"),
                ANY_GEOMETRY,
                style=StyleFile("candidates"),
                help=tr("They get the fields 'profile' and 'reason'."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"KEPT_COUNT": tr("Detections kept"), "REJECTED_COUNT": tr("Detections rejected")}
