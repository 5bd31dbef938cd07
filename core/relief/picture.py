"""What a visualisation returns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array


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
