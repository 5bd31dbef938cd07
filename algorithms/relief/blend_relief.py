"""Declares `blendrelief`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.files import File
from ..framework.outputs import PictureOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem, TileSize
from ..framework.values import Choice, Table, Text
from .base import eight_bit, exaggeration, shared_settings


class BlendRelief(Algorithm):
    """A blend of the user's own."""

    call = "relief.several.blend_relief"
    keywords = "blender, combine, overlay, multiply, figure, rvt, lidar"

    def displayName(self) -> str:
        return tr("Blend relief pictures")

    def shortHelpString(self) -> str:
        return tr(
            "Lays visualisations over each other as one picture. Choose a published blend, open a file of the Relief "
            "Visualization Toolbox's blender, or fill in your own layers.\n"
            "A layer's row may read: slrm, -0.3, 0.3, overlay, 60. Under it may lie: hillshade, 1%, 1%."
        )

    def parameters(self) -> list[Parameter]:
        headers = [tr("Picture"), tr("Minimum"), tr("Maximum"), tr("Blend mode"), tr("Opacity (%)"), tr("Colour ramp")]
        return [
            Dem(),
            Choice("PRESET", tr("Published blend"), help=tr("It is used unless you give a file or layers.")),
            File(
                "BLEND_FILE",
                tr("Or a file of RVT's blender"),
                "JSON (*.json);;All files (*.*)",
                help=tr("As its blender saves a combination."),
            ),
            Table(
                "LAYERS",
                tr("Or your own layers, from the top down"),
                headers,
                help=tr(
                    "Pictures are named as in 'Several relief pictures'. A limit such as 2% leaves out that share of "
                    "the cells. The modes are normal, multiply, screen, overlay, soft light and luminosity. Empty "
                    "cells get the usual value."
                ),
            ),
            Text("COMBINATION", tr("Name of the blend in the file"), help=tr("If it has several."), advanced=True),
            exaggeration(),
            eight_bit(),
            *shared_settings(),
            TileSize(),
            PictureOutput(tr("Blend")),
        ]
