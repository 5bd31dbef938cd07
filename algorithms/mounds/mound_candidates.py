"""Declares `moundcandidates`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.exclusions import exclusion_parameters, search_mask
from ..framework.parameter import Parameter
from ..framework.rasters import Dem, Rasters, TileSize
from ..framework.styling import StyleFile
from ..framework.values import Choice, Choices, Flag, Integer, Metres, Number, Scheduler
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
            "This is the first of three steps, and it finds far more candidates than there are mounds. "
            "Next, 'Train mound forest' learns from the mounds that you know, and 'Classify mounds' ranks the rest.\n"
            "Use the same settings for training and for searching. A search that was cancelled goes on "
            "where it stopped."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            Choice(
                "PRESET",
                tr("Method"),
                help=tr(
                    "The default also finds mounds on slopes and works at any altitude. "
                    "The paper's is that of Niculiță (2020), at 5 m; it ignores the diameters."
                ),
            ),
            Metres(
                "MIN_DIAMETER",
                tr("Smallest mound's diameter"),
                help=tr("The working resolution is about a tenth of this."),
            ),
            Metres(
                "MAX_DIAMETER",
                tr("Largest mound's diameter"),
                help=tr("A rough figure will do; err on the large side."),
            ),
            search_mask(),
            *exclusion_parameters(advanced=False),
            Metres(
                "MIN_HEIGHT",
                tr("Lowest mound's height"),
                help=tr("Default method: fainter rises are skipped."),
                advanced=True,
            ),
            Metres(
                "CELL_SIZE",
                tr("Working cell size"),
                help=tr("A finer DEM is averaged to this. Set it to use one model on DEMs of different resolution."),
                advanced=True,
            ),
            Integer(
                "PEAK_WINDOW",
                tr("Peak window (cells)"),
                help=tr("Paper's method: a peak is the highest cell in a square of this odd width."),
                advanced=True,
            ),
            Number(
                "MIN_AREA",
                tr("Smallest segment (m²)"),
                help=tr("Paper's method: smaller segments are dropped."),
                advanced=True,
            ),
            Number(
                "MAX_AREA",
                tr("Largest segment (m²)"),
                help=tr("Paper's method: larger segments are dropped."),
                advanced=True,
            ),
            Choices(
                "VARIABLES",
                tr("More terrain variables"),
                help=tr("Each adds 26 statistics within the outline. 'Terrain variables' explains their names."),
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
                help=tr("They complete the paper's full set."),
                advanced=True,
            ),
            TileSize(),
            Scheduler(),
            VectorOutput(
                "OUTPUT",
                tr("Mound candidates"),
                POLYGONS,
                style=StyleFile("candidates"),
                help=tr("Outlines with their size and the variables that the forest learns from."),
            ),
            VectorOutput(
                "PEAKS",
                tr("Peaks"),
                POINTS,
                style=StyleFile("peaks"),
                by_default=False,
                help=tr("All peaks, before any is dropped."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"CANDIDATE_COUNT": tr("Candidates"), "SEARCHED_KM2": tr("Searched area (km²)")}
