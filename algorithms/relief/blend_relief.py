"""Declares `blendrelief`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choice_words import picture_words
from ..framework.choices import Choice
from ..framework.files import File
from ..framework.outputs import PictureOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem, TileSize
from ..framework.values import Table, Text
from .base import eight_bit, exaggeration, shared_settings


class BlendRelief(Algorithm):
    """A blend of the user's own."""

    call = "relief.several.blend_relief"
    keywords = "blender, combine, overlay, multiply, figure, rvt, lidar"

    def displayName(self) -> str:
        return tr("Blend relief pictures")

    def shortHelpString(self) -> str:
        return tr(
            "Lays relief pictures over each other to make one. Choose a published blend, open a file from the "
            "blender of the Relief Visualization Toolbox (RVT), or fill in your own layers.\n"
            "For example, the top layer could be: slrm, -0.3, 0.3, overlay, 60. The one below could be: "
            "hillshade, 1%, 1%."
        )

    def parameters(self) -> list[Parameter]:
        headers = [tr("Picture"), tr("Minimum"), tr("Maximum"), tr("Blend mode"), tr("Opacity (%)"), tr("Colour ramp")]
        return [
            Dem(),
            Choice(
                "PRESET",
                tr("Published blend"),
                picture_words(),
                help=tr("It is used unless you give a file or layers."),
            ),
            File(
                "BLEND_FILE",
                tr("Or a file of RVT's blender"),
                "JSON (*.json);;All files (*.*)",
                help=tr("A combination that was saved in RVT's blender."),
            ),
            Table(
                "LAYERS",
                tr("Or your own layers, from the top down"),
                headers,
                help=tr(
                    "The manual lists the names of the pictures. A limit such as 2% leaves out that share of the "
                    "cells. The modes are normal, multiply, screen, overlay, soft light and luminosity. Empty "
                    "cells get the usual value."
                ),
            ),
            Text(
                "COMBINATION",
                tr("Name of the blend in the file"),
                help=tr("Needed only if the file has several."),
                advanced=True,
            ),
            exaggeration(),
            eight_bit(),
            *shared_settings(),
            TileSize(),
            PictureOutput(tr("Blend")),
        ]
