"""Declares `filterdetections`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.exclusions import drainage_parameters, exclusion_parameters
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Dem
from ..framework.styling import StyleFile
from ..framework.values import Choice, Metres, Number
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
            "Fits a parabola to each detection's profiles along its two axes, and calls it a pit, a dome or ambiguous "
            "(Peck et al. 2026). It then sets aside detections of the wrong profile, small ones, and those near "
            "streams, near excluded features or outside a mask.\n"
            "Nothing is lost: each reject is kept with its reasons. Derived streams do not count against mounds."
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
                help=tr("auto follows each detection's class: domes among kilns and pits, and pits among mounds."),
            ),
            Number("MIN_AREA", tr("Least area (m²)"), help=tr("Smaller detections are rejected.")),
            *drainage_parameters(advanced=False),
            *exclusion_parameters(advanced=False),
            Area(
                "MASK",
                tr("Ground to keep"),
                help=tr(
                    "Polygons, which a detection must touch. Or a raster, such as a land mask, that holds its centre."
                ),
            ),
            Metres("RADIUS", tr("Radius of points"), help=tr("For detections that are points."), advanced=True),
            VectorOutput(
                "OUTPUT",
                tr("Kept detections"),
                ANY_GEOMETRY,
                required=True,
                style=StyleFile("detections"),
                help=tr("With the field profile."),
            ),
            VectorOutput(
                "REJECTED",
                tr("Rejected detections"),
                ANY_GEOMETRY,
                style=StyleFile("candidates"),
                help=tr("With profile and reason."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"KEPT_COUNT": tr("Detections kept"), "REJECTED_COUNT": tr("Detections rejected")}
