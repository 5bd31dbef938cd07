"""Declares `fieldpackage`."""

from functools import partial

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import FolderOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem
from ..framework.suggestions import beside_survey, likely_survey
from ..framework.vectors import POINTS, POLYGONS, VectorLayer


class FieldPackage(Algorithm):
    """For the visit."""

    call = "workflow.field_package.field_package"
    keywords = "QField, GPX, GPS, phone, tablet, walkover, ground truth, visit, form"

    def displayName(self) -> str:
        return tr("Make a field package")

    def shortHelpString(self) -> str:
        return tr(
            "Writes a folder for QField with the accepted and unsure sites, their outlines, the relief round them "
            "and a form for the visit. It also contains the sites as a GPX file.\n"
            "Copy the whole folder to the phone. Afterwards copy it back, and run 'Import field visits'."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            VectorLayer(
                "DETECTIONS", tr("Detections"), [POLYGONS, POINTS], suggest=likely_survey, help=tr("A reviewed survey.")
            ),
            FolderOutput(
                "OUTPUT",
                tr("Field package"),
                "fieldwork.qgs",
                suggest=partial(beside_survey, "fieldwork"),
                help=tr("A folder that contains records of visits is never replaced."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"SITE_COUNT": tr("Sites to visit")}
