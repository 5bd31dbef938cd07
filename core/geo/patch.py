"""A window of heights with the ground around it, which every measure of terrain takes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar, cast

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import label_of, tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.grid import Window

_Made = TypeVar("_Made")


@dataclass(frozen=True)
class Patch:
    """The cells to compute, and a way to the ground around them. A measure asks for the margin it needs.

    `read` gives float32 metres, NaN where missing or beyond `extent`. Patches of one raster have the same `shared`.
    """

    read: Callable[[Window], Array]
    window: Window
    extent: Window
    cell: float
    shared: dict[Any, Any] = field(default_factory=dict)
    _made: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, heights: Array, cell: float) -> Self:
        """A whole north-up array, with square cells `cell` metres wide. NaN and masked cells are nodata."""
        if heights.ndim != 2 and heights.shape[:-2] != (1,):
            raise FieldwalkerError(tr("An array of the shape {} is not a DEM. Give one band.").format(heights.shape))
        rows, cols = heights.shape[-2:]
        band, extent = heights.reshape(rows, cols), Window(0, 0, rows, cols)
        return cls(lambda window: window.cut_from(band), extent, extent, cell)

    def heights(self, margin: int) -> Array:
        """Its heights with `margin` more cells on every side."""
        return self.read(self.window.grown(margin))

    def once(self, key: Hashable, make: Callable[[], _Made]) -> _Made:
        """What `make` gives, which is kept for the next measure that asks this patch for the same key."""
        if key not in self._made:
            self._made[key] = make()
        return cast(_Made, self._made[key])

    def cells(self, name: str, metres: float, most: int) -> int:
        """A radius in whole cells. Refuse one under a cell or over `most`."""
        count = int(metres / self.cell + 0.5) if np.isfinite(metres) else 0
        if count < 1:
            raise FieldwalkerError(
                tr("{} is {:g} m, and cells of {:.3g} m are too coarse for that. Raise it, or use a finer DEM.").format(
                    label_of(name), metres, self.cell
                )
            )
        if count > most:
            raise FieldwalkerError(
                tr(
                    "{} is {:g} m, or {:,} cells of {:.3g} m, and the limit is {:,} cells. Lower it, or resample "
                    "the DEM to coarser cells."
                ).format(label_of(name), metres, count, self.cell, most)
            )
        return count
