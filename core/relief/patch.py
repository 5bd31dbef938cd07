"""What a visualisation takes and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.grid import Window


@dataclass(frozen=True)
class Patch:
    """The cells to compute, and a way to the ground around them. A visualisation asks for the margin it needs.

    `read` gives float32 metres, NaN where missing or beyond `extent`. Patches of one raster have the same `shared`.
    """

    read: Callable[[Window], Array]
    window: Window
    extent: Window
    cell: float
    shared: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, heights: Array, cell: float) -> Self:
        """A whole north-up array, with square cells `cell` metres wide. NaN and masked cells are nodata."""
        extent = Window(0, 0, *heights.shape)
        return cls(lambda window: window.cut_from(heights), extent, extent, cell)

    def heights(self, margin: int) -> Array:
        """Its heights with `margin` more cells on every side."""
        return self.read(self.window.grown(margin))

    def cells(self, name: str, metres: float, most: int) -> int:
        """A radius in whole cells. Refuse one under a cell or over `most`."""
        count = int(metres / self.cell + 0.5) if np.isfinite(metres) else 0
        if count < 1:
            raise FieldwalkerError(
                tr(
                    "Cells of {:.3g} m are too coarse for a {} of {:g} m. Use a finer DEM, or a {} of several cells."
                ).format(self.cell, name, metres, name)
            )
        if count > most:
            raise FieldwalkerError(
                tr(
                    "{} is {:g} m, or {:,} cells of {:.3g} m, and the limit is {:,} cells. Lower it, or resample "
                    "the DEM to coarser cells."
                ).format(name, metres, count, self.cell, most)
            )
        return count


class Picture(NamedTuple):
    """Float32 values, as rows and columns or as bands of them, with the values usually shown as black and as white.

    `colours` are the bands, from 1, to show as red, green and blue. `zoom` narrows the stretch on screen.
    """

    values: Array
    black: float
    white: float
    band_names: Sequence[str] = ()
    colours: Sequence[int] = ()
    zoom: float = 1

    @property
    def on_screen(self) -> tuple[float, float]:
        """The values to show as black and as white."""
        return self.black / self.zoom, self.white / self.zoom


def stretch(values: Array, black: float, white: float) -> Array:
    """Values mapped to 0 at `black` and 1 at `white`, and clipped.

    >>> stretch(np.array([0, 10, 60]), 50, 0).tolist()
    [1.0, 0.8, 0.0]
    """
    shares = (values - black) / (white - black)
    return np.asarray(np.clip(shares, 0, 1, out=shares))
