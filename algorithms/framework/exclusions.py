"""What the algorithms that rule out ground declare alike."""

from __future__ import annotations

from ...common.language import tr
from .parameter import Parameter
from .rasters import Area
from .values import Metres
from .vectors import LINES, POINTS, POLYGONS, VectorLayer


def drainage_parameters(*, advanced: bool) -> list[Parameter]:
    """DRAINAGE and DRAINAGE_DISTANCE."""
    derived = tr(
        "If empty, they are computed from the DEM in cells of 10 m, wherever the water of 1,000 cells gathers."
    )
    return [
        VectorLayer("DRAINAGE", tr("Streams"), [LINES, POLYGONS], help=derived, advanced=advanced),
        Metres(
            "DRAINAGE_DISTANCE",
            tr("Distance from streams"),
            help=tr("Ground within this distance of a stream is left out. With 0, no streams are computed."),
            advanced=advanced,
        ),
    ]


def exclusion_parameters(*, advanced: bool) -> list[Parameter]:
    """EXCLUDE and EXCLUDE_DISTANCE."""
    return [
        VectorLayer(
            "EXCLUDE",
            tr("Features to avoid"),
            [POINTS, LINES, POLYGONS],
            help=tr("Such as roads, buildings or reservoirs."),
            advanced=advanced,
        ),
        Metres(
            "EXCLUDE_DISTANCE",
            tr("Distance from those features"),
            help=tr("Measured to an object's outline. For roads drawn as lines, give at least half their width."),
            advanced=advanced,
        ),
    ]


def search_mask() -> Parameter:
    """MASK, for any search."""
    help = tr("Polygons, which a detection must touch. Or a raster that is neither 0 nor nodata at its centre.")
    return Area("MASK", tr("Area"), help=help)
