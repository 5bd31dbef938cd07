"""Declares `findsimilar`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.parameter import Parameter
from ..framework.rasters import Dem
from ..framework.suggestions import likely_survey
from ..framework.survey_files import UpdatedSurvey
from ..framework.values import Integer, Seed
from ..framework.vectors import POINTS, POLYGONS, VectorLayer


class FindSimilar(Algorithm):
    """What the panel's 'Find more like this' runs."""

    call = "workflow.similar.find_similar"
    keywords = "more like this, similar, example, teach, missed"

    def displayName(self) -> str:
        return tr("Find more like these")

    def shortHelpString(self) -> str:
        return tr(
            "Searches a survey's area for places that look like some sites, and adds the best to the survey for "
            "review. The survey's rejected detections show what to avoid."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            UpdatedSurvey(
                "DETECTIONS",
                tr("Survey to update"),
                suggest=likely_survey,
                help=tr("The detections are added to its file."),
            ),
            VectorLayer(
                "EXAMPLES",
                tr("Examples"),
                [POLYGONS, POINTS],
                help=tr("Sites of one kind. Several work better than one."),
            ),
            Integer("COUNT", tr("Maximum number to add"), help=tr("Fewer are added if few places are alike.")),
            Seed(),
        ]

    def numbers(self) -> dict[str, str]:
        return {"ADDED_COUNT": tr("Detections added")}
