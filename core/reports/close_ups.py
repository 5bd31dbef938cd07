"""Small pictures of the ground, for reports."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fieldwalker.core.arrays import Array
from fieldwalker.core.reports.charts import BLUE, ORANGE, RED, data_uri


class CloseUp(NamedTuple):
    """A picture from 0 to 1, an outline in its cells, and profiles as metres along and metres up."""

    title: str
    picture: Array
    outline: Array
    profiles: Sequence[tuple[Array, Array]]


def _show(axes: Axes, picture: Array, low: float, high: float) -> None:
    axes.imshow(picture, cmap="gray", vmin=low, vmax=high, extent=(0, picture.shape[1], picture.shape[0], 0))
    axes.autoscale(False)
    axes.set_axis_off()


def outlined_tiles(tiles: Sequence[tuple[Array, Array, Array]]) -> str:
    """Tiles of bytes, three abreast, each with the outlines of its labels and of its detections."""
    rows = -(-len(tiles) // 3)
    figure = Figure(figsize=(8, rows * 8 / 3))
    for index, (picture, labels, detections) in enumerate(tiles):
        axes = figure.add_axes((index % 3 / 3, 1 - (index // 3 + 1) / rows, 0.328, 0.985 / rows))
        _show(axes, picture, 0, 255)
        for outlines, colour, width in ((labels, BLUE, 2.2), (detections, RED, 1)):
            for outline in outlines:
                axes.fill(*outline.T, fill=False, color=colour, linewidth=width)
    return data_uri(figure, "jpeg")


def gallery(detections: Sequence[CloseUp]) -> str:
    """Detections, four abreast, each above its profiles."""
    has_profiles = any(detection.profiles for detection in detections)
    rows, step = -(-len(detections) // 4), 3.05 if has_profiles else 2.3
    height = rows * step
    figure = Figure(figsize=(8, height))
    for index, detection in enumerate(detections):
        left, top = index % 4 / 4, height - index // 4 * step
        axes = figure.add_axes((left + 0.015, (top - 2.2) / height, 0.225, 1.8 / height))
        _show(axes, detection.picture, 0, 1)
        axes.fill(*detection.outline.T, fill=False, color=RED, linewidth=0.8)
        figure.text(
            left + 0.1275, (top - 2.2 + 1.85) / height, detection.title, ha="center", fontsize=8, parse_math=False
        )
        if detection.profiles:
            axes = figure.add_axes((left + 0.045, (top - 2.82) / height, 0.195, 0.57 / height))
            for (along, up), colour in zip(detection.profiles, (BLUE, ORANGE), strict=True):
                axes.plot(along, up, color=colour, linewidth=1)
            axes.spines[["top", "right"]].set_visible(False)
            axes.locator_params(nbins=3)
            axes.tick_params(labelsize=7, length=2, pad=1)
    return data_uri(figure, "jpeg")
