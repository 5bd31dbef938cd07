"""Plots for reports, as data addresses."""

import base64
import io
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fieldwalker.core.arrays import Array

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, RED = "#0072b2", "#e69f00", "#d55e00"


def _axes(height: float, left: float = 0.09) -> Axes:
    # Fixed margins: automatic layout would draw every figure twice.
    axes = Figure(figsize=(8, height)).add_axes((left, 0.55 / height, 0.97 - left, 1 - 0.95 / height))
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _address(axes: Axes) -> str:
    buffer = io.BytesIO()
    axes.figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})  # type: ignore[union-attr]
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def precision_recall(recall: Array, precision: Array, chosen: tuple[float, float]) -> str:
    """The curve, with the recall and precision at the chosen threshold as a dot."""
    axes = _axes(3.8)
    axes.step([0, *recall], [*precision[:1], *precision] or [0], where="pre", color=BLUE, clip_on=False)
    axes.plot(*chosen, "o", color=RED, clip_on=False)
    axes.set(
        xlim=(0, 1),
        ylim=(0, 1.02),
        xlabel="Recall: share of known sites found",
        ylabel="Precision: share of finds that are real",
    )
    axes.grid(alpha=0.3)
    return _address(axes)


def point_map(layers: Mapping[str, tuple[Array, str, str]], origin: Array) -> str:
    """Named sets of points (x and y in metres, marker, colour), in kilometres from `origin`."""
    axes = _axes(5.5)
    for name, (points, marker, colour) in layers.items():
        x, y = (points - origin).T / 1000
        axes.plot(x, y, marker, color=colour, markersize=6 if len(x) < 500 else 1.5, label=f"{name} ({len(x):,})")
    axes.set(xlabel="km east", ylabel="km north")
    axes.set_aspect("equal", "datalim")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(layers), frameon=False)
    axes.grid(alpha=0.3)
    return _address(axes)


def bars(names: Sequence[str], values: Array, label: str) -> str:
    """Horizontal bars, the first on top."""
    axes = _axes(1 + 0.27 * len(names), left=0.53)
    axes.barh(range(len(names)), values, color=BLUE)
    axes.set_yticks(range(len(names)), names, fontsize=9, parse_math=False)
    axes.set(xlabel=label, ylim=(len(names) - 0.4, -0.6))
    return _address(axes)
