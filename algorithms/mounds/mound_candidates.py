"""Declares `moundcandidates`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choice_words import preset_words, variable_words
from ..framework.choices import Choice, Choices
from ..framework.exclusions import exclusion_parameters, search_mask
from ..framework.parameter import Parameter
from ..framework.rasters import Dem, Rasters, TileSize
from ..framework.styling import StyleFile
from ..framework.values import Flag, Integer, Metres, Number, Scheduler
from ..framework.vector_outputs import VectorOutput
from ..framework.vectors import POINTS, POLYGONS


class MoundCandidates(Algorithm):
    """The first of three steps."""

    call = "mounds.candidates.find_candidates"
    keywords = "burial mound, barrow, tumulus, kurgan, lidar, peaks, convexity, segments"

    def displayName(self) -> str:
        return tr("Find mound candidates")

    def shortHelpString(self) -> str:
        return tr(
            "Outlines every rise of the ground that could be a burial mound, and measures its shape.\n"
            "This is the first of three steps, and it finds many more candidates than there are mounds. Next, "
            "'Train random forest for mounds' learns from the mounds that you know, and 'Classify mounds' ranks "
            "the rest.\n"
            "Use the same settings for training and for searching. If you cancel a search, run it again. It "
            "continues where it stopped."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            Choice(
                "PRESET",
                tr("Method"),
                preset_words("Niculiță (2020)"),
                help=tr(
                    "The recommended method also finds mounds on slopes, and works at any altitude. That of "
                    "Niculiță (2020) uses cells of 5 m, and ignores the diameters."
                ),
            ),
            Metres(
                "MIN_DIAMETER",
                tr("Minimum diameter"),
                help=tr("The search uses cells of about a tenth of this."),
            ),
            Metres(
                "MAX_DIAMETER",
                tr("Maximum diameter"),
                help=tr("A rough value is enough. If in doubt, choose a larger one."),
            ),
            search_mask(),
            *exclusion_parameters(advanced=False),
            Metres(
                "MIN_HEIGHT",
                tr("Minimum height"),
                help=tr("Lower rises are skipped. Only for the recommended method."),
                advanced=True,
            ),
            Metres(
                "CELL_SIZE",
                tr("Working cell size"),
                help=tr("A finer DEM is averaged to this. Set it to use one model on DEMs of different resolution."),
                advanced=True,
                if_empty=tr("Chosen for the method and the mounds"),
            ),
            Integer(
                "PEAK_WINDOW",
                tr("Peak window (cells)"),
                help=tr(
                    "A peak is the highest cell in a square of this width, which must be odd. Only for the method "
                    "of Niculiță (2020)."
                ),
                advanced=True,
            ),
            Number(
                "MIN_AREA",
                tr("Minimum size of a segment (m²)"),
                help=tr("Smaller segments are left out. Only for the method of Niculiță (2020)."),
                advanced=True,
            ),
            Number(
                "MAX_AREA",
                tr("Maximum size of a segment (m²)"),
                help=tr("Larger segments are left out. Only for the method of Niculiță (2020)."),
                advanced=True,
            ),
            Choices(
                "VARIABLES",
                tr("More terrain variables"),
                variable_words(),
                help=tr("Each adds 26 statistics of the ground inside the outline."),
                advanced=True,
            ),
            Rasters(
                "RASTERS",
                tr("Your own rasters"),
                help=tr("Each band adds 26 statistics. Give them in the same order for training and for searching."),
                advanced=True,
            ),
            Flag(
                "EXTRA_SHAPES",
                tr("Six more measures of shape"),
                help=tr("With them, the candidates have all the measures of Niculiță (2020)."),
                advanced=True,
            ),
            TileSize(),
            Scheduler(),
            VectorOutput(
                "OUTPUT",
                tr("Mound candidates"),
                POLYGONS,
                style=StyleFile("candidates"),
                help=tr("Outlines with their size and the variables that the random forest learns from."),
            ),
            VectorOutput(
                "PEAKS",
                tr("Peaks"),
                POINTS,
                style=StyleFile("peaks"),
                by_default=False,
                help=tr("All peaks, including those that give no candidate."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"CANDIDATE_COUNT": tr("Candidates"), "SEARCHED_KM2": tr("Searched area (km²)")}
