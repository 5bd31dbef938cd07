"""What the relief visualisations declare alike."""

from typing import Any

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choice_words import strength_words
from ..framework.choices import Choice
from ..framework.outputs import PictureOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem, TileSize
from ..framework.signatures import Argument, signature_of
from ..framework.values import Flag, Integer, Metres, Number


class ReliefAlgorithm(Algorithm):
    """Renders the array function `visualisation`, whose own parameters are `settings`."""

    call = "relief.render.render"
    visualisation: str

    def settings(self) -> list[Parameter]:
        """A parameter for each keyword of the array function."""
        raise NotImplementedError

    def signature(self) -> dict[str, Argument]:
        return {**super().signature(), **signature_of(self.visualisation)}

    def fixed_arguments(self) -> dict[str, Any]:
        return {"visualisation": self.visualisation}

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            *self.settings(),
            exaggeration(),
            eight_bit(),
            Number(
                "STRETCH_MIN",
                tr("Lowest value to show"),
                help=tr("If empty, the usual value for this picture is used."),
                advanced=True,
                if_empty=tr("Usual for this picture"),
                decimals=4,
            ),
            Number(
                "STRETCH_MAX",
                tr("Highest value to show"),
                help=tr("If empty, the usual value for this picture is used."),
                advanced=True,
                if_empty=tr("Usual for this picture"),
                decimals=4,
            ),
            stretch_cut(),
            TileSize(),
            PictureOutput(self.displayName()),
        ]


def exaggeration() -> Parameter:
    """The factor for heights."""
    return Number("EXAGGERATION", tr("Vertical exaggeration"), help=tr("Heights are multiplied by this first."))


def eight_bit() -> Parameter:
    """Whether the stretch is built in."""
    return Flag(
        "EIGHT_BIT", tr("8-bit picture"), help=tr("A smaller file for viewing. Its contrast cannot be changed later.")
    )


def stretch_cut() -> Parameter:
    """A stretch between percentiles."""
    help = tr(
        "Fits the contrast to this DEM. With 2, the darkest 2% of the cells become black, and the lightest 2% white."
    )
    return Number(
        "STRETCH_CUT",
        tr("Stretch by percentiles (%)"),
        decimals=1,
        help=help,
        advanced=True,
        if_empty=tr("Usual for this picture"),
    )


def search_radius() -> Parameter:
    """How far the horizon is sought."""
    return Metres("RADIUS", tr("Search radius"), help=tr("How far to look for the horizon."))


def shared_settings() -> list[Parameter]:
    """The settings for all pictures of a run that have them."""
    help = tr("If empty, the usual value for each picture is used.")
    return [
        Number("AZIMUTH", tr("Sun's azimuth (°)"), help=help, advanced=True, if_empty=tr("Usual for this picture")),
        Number("ELEVATION", tr("Sun's elevation (°)"), help=help, advanced=True, if_empty=tr("Usual for this picture")),
        Metres(
            "RADIUS",
            tr("Search radius of sky-view factor and openness"),
            help=help,
            if_empty=tr("Usual for this picture"),
            advanced=True,
        ),
        Metres(
            "RELIEF_RADIUS",
            tr("Radius of the local relief model"),
            help=help,
            advanced=True,
            if_empty=tr("Usual for this picture"),
        ),
    ]


def horizon_settings() -> list[Parameter]:
    """How the horizon is searched."""
    return [
        search_radius(),
        Integer(
            "DIRECTIONS",
            tr("Directions"),
            help=tr("An even number. More directions give a smoother picture, but take longer."),
            advanced=True,
        ),
        Choice(
            "NOISE_REMOVAL",
            tr("Noise removal"),
            strength_words(),
            help=tr("Ignores the nearest 10%, 20% or 40% of the radius."),
            advanced=True,
        ),
    ]
