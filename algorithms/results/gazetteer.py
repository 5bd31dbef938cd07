"""Declares `gazetteer`."""

from functools import partial

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import FileOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem
from ..framework.suggestions import beside_survey, likely_survey
from ..framework.values import Flag, Text
from ..framework.vectors import POINTS, POLYGONS, VectorLayer


class Gazetteer(Algorithm):
    """The catalogue for a report."""

    call = "workflow.gazetteer.gazetteer"
    keywords = "catalogue, report, Word, docx, Excel, list of sites, appendix, desk-based assessment"

    def displayName(self) -> str:
        return tr("Write a gazetteer")

    def shortHelpString(self) -> str:
        return tr(
            "Writes a summary, a map, a statement of method and coverage, and an entry with a picture and profiles "
            "for each detection that is not rejected.\n"
            "It gives the coordinates of every site. Tick 'Public edition' for one that can be published."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            VectorLayer(
                "DETECTIONS",
                tr("Detections"),
                [POLYGONS, POINTS],
                suggest=likely_survey,
                help=tr("A survey, or any outlines or points. Those without sizes are measured."),
            ),
            Text("TITLE", tr("Title"), help=tr("If empty, the title is 'Gazetteer'.")),
            Flag(
                "PUBLIC",
                tr("Public edition"),
                help=tr("Leaves out the map, coordinates, altitudes, the register's ids, notes and people's names."),
            ),
            FileOutput(
                "OUTPUT",
                tr("Gazetteer"),
                "Word (*.docx);;HTML (*.html)",
                suggest=partial(beside_survey, "gazetteer", ".docx"),
                help=tr("For Word, or as one HTML file."),
            ),
            FileOutput(
                "TABLE",
                tr("Table"),
                "Excel (*.xlsx);;OpenDocument (*.ods);;CSV (*.csv)",
                suggest=partial(beside_survey, "gazetteer", ".xlsx"),
                help=tr("A row for each entry. Lengths are in metres."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"ENTRY_COUNT": tr("Entries")}
