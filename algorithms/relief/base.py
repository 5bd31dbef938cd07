"""What the relief visualisations declare alike."""

from typing import Any

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem, TileSize
from ..framework.signatures import Argument, signature_of
from ..framework.styling import Stretch
from ..framework.values import Choice, Flag, Integer, Metres, Number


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
            Number("EXAGGERATION", tr("Vertical exaggeration"), help=tr("Heights are multiplied by this first.")),
            Flag(
                "EIGHT_BIT",
                tr("8-bit picture"),
                help=tr("A smaller file for viewing, with the usual stretch built in."),
            ),
            TileSize(),
            RasterOutput("OUTPUT", self.displayName(), style=Stretch(), help=tr("A GeoTIFF on the DEM's own grid.")),
        ]


def horizon_settings() -> list[Parameter]:
    """How the horizon is searched."""
    return [
        Metres("RADIUS", tr("Search radius"), help=tr("How far to look for the horizon.")),
        Integer("DIRECTIONS", tr("Directions"), help=tr("An even number; more is smoother and slower."), advanced=True),
        Choice(
            "NOISE_REMOVAL",
            tr("Noise removal"),
            help=tr("Ignores the nearest 10%, 20% or 40% of the radius."),
        ),
    ]
