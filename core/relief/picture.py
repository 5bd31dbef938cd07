"""What a visualisation returns."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.parameters import Range


class Picture(NamedTuple):
    """Float32 values, as rows and columns or as bands of them, with the values usually shown as black and as white.

    `colours` are the bands, from 1, to show as red, green and blue. `zoom` narrows the stretch on screen. With
    `cut`, the usual stretch leaves out that percentage of a DEM's cells at each end. `name` gives its kind and
    settings for a file's name, and `caption` as a sentence.
    """

    values: Array
    black: float
    white: float
    band_names: Sequence[str] = ()
    colours: Sequence[int] = ()
    zoom: float = 1
    cut: float | None = None
    name: str = "picture"
    caption: str = ""

    @property
    def on_screen(self) -> tuple[float, float]:
        """The values to show as black and as white."""
        return self.black / self.zoom, self.white / self.zoom

    @property
    def shown(self) -> Array:
        """The one band or the three that are shown, as bands."""
        if self.values.ndim == 2:
            return self.values[None]
        return self.values[:3] if tuple(self.colours) == (1, 2, 3) else self.values[np.subtract(self.colours, 1)]


Draw = Callable[[Patch], Picture]
# A light's direction clockwise from north, and its height, in degrees.
Azimuth = Annotated[float, Range(0, 360)]
Elevation = Annotated[float, Range(0, 90)]


def drawn_once(visualisation: Callable[..., Picture], **settings: Any) -> Draw:
    """A visualisation with its settings, which a patch draws once however many pictures use it. Do not change it."""
    key = visualisation, *sorted((defaults_of(visualisation) | settings).items())
    return lambda patch: patch.once(key, lambda: visualisation(patch, **settings))


@cache
def defaults_of(visualisation: Callable[..., Picture]) -> dict[str, Any]:
    """Each setting of a visualisation, with its default."""
    parameters = list(inspect.signature(visualisation).parameters.values())[1:]
    return {each.name: each.default for each in parameters}


def stretch(values: Array, black: float, white: float) -> Array:
    """Values mapped to 0 at `black` and 1 at `white`, and clipped.

    >>> stretch(np.array([0, 10, 60]), 50, 0).tolist()
    [1.0, 0.8, 0.0]
    """
    shares = (values - black) / (white - black)
    return np.asarray(np.clip(shares, 0, 1, out=shares))
