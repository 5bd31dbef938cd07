"""Declares `importvisits`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.files import Folder
from ..framework.parameter import Parameter
from ..framework.suggestions import likely_survey
from ..framework.survey_files import UpdatedSurvey


class ImportVisits(Algorithm):
    """The way back from the field."""

    call = "workflow.visit_import.import_visits"
    keywords = "QField, synchronise, walkover, ground truth, photos, field package"

    def displayName(self) -> str:
        return tr("Import field visits")

    def shortHelpString(self) -> str:
        return tr(
            "Writes what was recorded in a field package into its survey, by each site's id. Sites that were added "
            "in the field become new rows, and photos are copied beside the survey.\n"
            "A visit that confirms a site, rules it out or is unsure also changes its verdict."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Folder("PACKAGE", tr("Field package"), help=tr("The whole folder, as it came back from the phone.")),
            UpdatedSurvey(
                "DETECTIONS",
                tr("Survey to update"),
                suggest=likely_survey,
                help=tr("The visits are written into its file."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"VISIT_COUNT": tr("Visits"), "ADDED_COUNT": tr("Sites added")}
