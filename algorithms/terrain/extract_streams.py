"""Declares `extractstreams`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem
from ..framework.styling import Classes, Ramp, StyleFile
from ..framework.values import Number
from ..framework.vector_outputs import VectorOutput
from ..framework.vectors import LINES


class ExtractStreams(Algorithm):
    """Streams by flow accumulation."""

    call = "sites.streams.extract_streams"
    keywords = "drainage, flow accumulation, rivers, hydrology"

    def displayName(self) -> str:
        return tr("Extract streams")

    def shortHelpString(self) -> str:
        return tr(
            "Follows water downhill and draws a stream wherever enough of it gathers. You do not have to fill "
            "hollows first: water crosses them and leaves by the lowest pass. It needs 16 bytes of memory for "
            "each cell of the DEM."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            Number(
                "MIN_AREA",
                tr("Minimum drained area of a stream (km²)"),
                help=tr("If empty, it is the mean over all cells, as in Abou Diwan (2025)."),
                if_empty=tr("The mean of all cells"),
                decimals=4,
            ),
            VectorOutput(
                "OUTPUT",
                tr("Streams"),
                LINES,
                help=tr("Lines from junction to junction, running downstream."),
                style=StyleFile("streams"),
            ),
            RasterOutput(
                "RASTER",
                tr("Stream cells"),
                style=Classes("Blues"),
                help=tr("1 on a stream and 0 elsewhere."),
                by_default=False,
            ),
            RasterOutput(
                "ACCUMULATION",
                tr("Drained area"),
                style=Ramp("Blues"),
                help=tr("In km², for each cell."),
                by_default=False,
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"THRESHOLD_KM2": tr("Minimum drained area (km²)")}
