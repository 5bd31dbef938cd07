"""Plots for reports, as data URIs."""

import base64
import io
from collections.abc import Mapping, Sequence
from textwrap import fill, shorten
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from fieldwalker.common.language import tr
from fieldwalker.common.ticks import round_length
from fieldwalker.core.arrays import Array

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, RED = "#0072b2", "#e69f00", "#d55e00"
HALO = [withStroke(linewidth=2.5, foreground="white")]


def _axes(height: float, left: float = 0.09) -> Axes:
    # Fixed margins: automatic layout would draw every figure twice.
    axes = Figure(figsize=(8, height)).add_axes((left, 0.55 / height, 0.97 - left, 1 - 0.95 / height))
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def data_uri(figure: Figure, form: str = "png") -> str:
    """The figure as a PNG, or for pictures of the ground as a JPEG."""
    return f"data:image/{form};base64," + base64.b64encode(picture_bytes(figure, form)).decode()


def picture_bytes(figure: Figure, form: str, dpi: int = 130) -> bytes:
    """The figure as the content of a file."""
    buffer = io.BytesIO()
    details = {"metadata": {"Software": None}} if form == "png" else {"pil_kwargs": {"quality": 88}}
    figure.savefig(buffer, format=form, dpi=dpi, **details)
    return buffer.getvalue()


def _data_uri(axes: Axes) -> str:
    return data_uri(axes.figure)  # type: ignore[arg-type]


def precision_recall(recall: Array, precision: Array, chosen: tuple[float, float]) -> str:
    """The curve, with the recall and precision at the chosen threshold as a dot."""
    axes = _axes(3.8)
    axes.step([0, *recall], [*precision[:1], *precision] or [0], where="pre", color=BLUE, clip_on=False)
    axes.plot(*chosen, "o", color=RED, clip_on=False)
    axes.set(
        xlim=(0, 1),
        ylim=(0, 1.02),
        xlabel=tr("Recall: share of known sites found"),
        ylabel=tr("Precision: share of detections that are real"),
    )
    axes.grid(alpha=0.3)
    return _data_uri(axes)


def point_map(layers: Mapping[str, tuple[Array, str, str]], origin: Array) -> str:
    """Named sets of points (x and y in metres, marker, colour), in kilometres from `origin`."""
    axes = _axes(5.5, left=0.12)
    for name, (points, marker, colour) in layers.items():
        x, y = (points - origin).T / 1000
        axes.plot(x, y, marker, color=colour, markersize=6 if len(x) < 500 else 1.5, label=f"{name} ({len(x)})")
    axes.set(xlabel=tr("km east"), ylabel=tr("km north"))
    axes.set_aspect("equal", "datalim")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(layers), frameon=False)
    axes.grid(alpha=0.3)
    return _data_uri(axes)


def bars(names: Sequence[str], values: Array, label: str) -> str:
    """Horizontal bars, the first on top."""
    axes = _axes(1 + 0.27 * len(names), left=0.53)
    axes.barh(range(len(names)), values, color=BLUE)
    axes.set_yticks(range(len(names)), names, fontsize=9, parse_math=False)
    axes.set(xlabel=label, ylim=(len(names) - 0.4, -0.6))
    return _data_uri(axes)


def scale_and_north(axes: Axes, metres_across: float) -> None:
    """Give a map a scale bar and an arrow."""
    metres = round_length(metres_across / 4)
    left, right, on_axes = 0.03, 0.03 + metres / metres_across, axes.transAxes
    axes.plot([left, right], [0.03, 0.03], "k", linewidth=3, solid_capstyle="butt", transform=on_axes)
    label = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
    words: dict[str, Any] = {"xycoords": on_axes, "textcoords": "offset points", "ha": "center", "path_effects": HALO}
    axes.annotate(label, ((left + right) / 2, 0.03), (0, 5), **words)
    arrow = {"facecolor": "black", "edgecolor": "white", "width": 3, "headwidth": 11}
    axes.annotate(tr("N"), (0.965, 0.98), (0, -40), arrowprops=arrow, **words)


def class_map(
    classes: Array,
    labels: Sequence[str],
    ramp: str = "RdYlBu_r",
    *,
    metres: Array | None = None,
    doubtful: Array | None = None,
) -> str:
    """A raster of ordered classes from 0, NaN where there is none.

    With its height and width in `metres` it has a scale. The cells that are `doubtful` are grey.
    """
    down, across = classes.shape if metres is None else metres
    axes = _axes(min(7, 0.95 + 7.5 * down / across), left=0.03)
    colours, extent = colormaps[ramp].resampled(max(len(labels), 2)), (0, across, 0, down)
    pixels = colours(np.ma.masked_invalid(classes / (colours.N - 1)))
    keys = [Patch(color=colours(index), label=label) for index, label in enumerate(labels)]
    if doubtful is not None and doubtful.any():
        pixels[doubtful] = (pixels[doubtful] + 2 * np.array([0.35, 0.35, 0.35, 1])) / 3
        keys.append(Patch(color="0.5", label=tr("Unlike the training area")))
    axes.imshow(pixels, extent=extent, interpolation="nearest")
    axes.set_axis_off()
    if metres is not None:
        axes.set(xlim=(0, 1.08 * across), ylim=(-0.1 * down, down))
        scale_and_north(axes, 1.08 * across)
    axes.legend(
        handles=keys,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=len(keys),
        frameon=False,
        columnspacing=1,
        fontsize=9,
    )
    return _data_uri(axes)


def roc_curves(lines: Mapping[str, tuple[Array, Array]], x_label: str, y_label: str) -> str:
    """Named lines from 0 to 1, over the diagonal of chance. The first stands out."""
    axes = _axes(4.6)
    axes.plot([0, 1], [0, 1], ":", color="0.5")
    for index, ((name, line), colour) in enumerate(
        zip(lines.items(), ("k", BLUE, RED, ORANGE, "#009e73"), strict=False)
    ):
        axes.plot(*line, color=colour, label=name, linewidth=1 if index else 2.2, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=x_label, ylabel=y_label)
    axes.legend(loc="lower right", frameon=False)
    axes.grid(alpha=0.3)
    return _data_uri(axes)


class Response(NamedTuple):
    """A line over the values `x` of something, or a dot for each of some names."""

    title: str
    x: Array | Sequence[str]
    y: Array


def response_panels(responses: Sequence[Response], y_label: str) -> str:
    """Panels on one scale, three abreast."""
    rows = (len(responses) + 2) // 3
    figure = Figure(figsize=(8, 2.5 * rows))
    margins = {"left": 0.08, "right": 0.98, "bottom": 0.32 / rows, "top": 1 - 0.2 / rows, "hspace": 0.95, "wspace": 0.2}
    places, low, high = (
        figure.add_gridspec(rows, 3, **margins),
        min(each.y.min() for each in responses),
        max(each.y.max() for each in responses),
    )
    for index, (title, x, y) in enumerate(responses):
        axes = figure.add_subplot(places[index])
        if isinstance(x, np.ndarray):
            axes.plot(x, y, color=BLUE)
        else:
            axes.plot(y, "o", color=BLUE)
            axes.set_xticks(
                range(len(x)),
                [shorten(each, 16, placeholder="…") for each in x],
                rotation=45,
                ha="right",
                parse_math=False,
            )
        axes.set_title(fill(title, 34, max_lines=2), fontsize=9, parse_math=False)
        axes.set(
            ylim=(low - 0.05 * (high - low) - 0.01, high + 0.05 * (high - low) + 0.01),
            ylabel="" if index % 3 else y_label,
        )
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
    return data_uri(figure)


def line_panels(panels: Mapping[str, Mapping[str, tuple[Array, Array]]], x_label: str, y_label: str) -> str:
    """Titled panels, two abreast, that each show the same named lines of x and y."""
    rows = (len(panels) + 1) // 2
    height = 1 + (2.8 if len(panels) == 1 else 2.1 * rows)
    margins = {"left": 0.09, "right": 0.97, "bottom": 0.55 / height, "top": 1 - 0.6 / height, "hspace": 0.45}
    figure = Figure(figsize=(8, height))
    for index, (title, lines) in enumerate(panels.items()):
        axes = figure.add_subplot(figure.add_gridspec(rows, min(len(panels), 2), **margins)[index])
        for (name, line), colour in zip(lines.items(), (BLUE, RED, ORANGE, "grey"), strict=False):
            axes.plot(*line, color=colour, label=name)
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.set(xlabel=x_label, ylabel="" if index % 2 else y_label)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="upper center", ncols=4, frameon=False)
    return _data_uri(axes)


def box_panels(panels: Mapping[str, Mapping[str, Array]]) -> str:
    """Titled panels, three abreast, of named samples with whiskers at 5% and 95%."""
    rows = (len(panels) + 2) // 3
    figure = Figure(figsize=(8, 2.3 * rows))
    margins = {
        "left": 0.08,
        "right": 0.98,
        "bottom": 0.15 / rows,
        "top": 1 - 0.15 / rows,
        "hspace": 0.4,
        "wspace": 0.35,
    }
    for index, (title, samples) in enumerate(panels.items()):
        axes = figure.add_subplot(figure.add_gridspec(rows, 3, **margins)[index])
        axes.boxplot(list(samples.values()), whis=(5, 95), showfliers=False, widths=0.55, medianprops={"color": RED})
        axes.set_xticks(range(1, len(samples) + 1), list(samples))
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.locator_params("y", nbins=4)
        axes.spines[["top", "right"]].set_visible(False)
    return data_uri(figure)


def histograms(samples: Mapping[str, Array], observed: float, label: str) -> str:
    """Named samples on common bins, with a line at the observed value."""
    axes = _axes(3)
    finite = {name: values[np.isfinite(values)] for name, values in samples.items()}
    bins = np.histogram_bin_edges(np.concatenate(list(finite.values())), 40).tolist()
    for (name, values), colour in zip(finite.items(), (BLUE, ORANGE), strict=True):
        axes.stairs(np.histogram(values, bins)[0], bins, fill=True, alpha=0.7, color=colour, label=name)
    axes.axvline(observed, color=RED)
    axes.set(xlabel=label, ylabel=tr("Sets"))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return _data_uri(axes)
