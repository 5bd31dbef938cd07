"""What the values of a raster result stand for. Whoever shows it chooses the colours."""

from collections.abc import Sequence
from typing import NamedTuple


class Legend(NamedTuple):
    """The usual values run from `low` to `high`; in a picture, those are black and white.

    `bands` are the one that is worth seeing first, or the three of a colour picture. `classes` are values with
    their names, and `is_ordered` says whether they rank. A picture has a `name` for its layer, and a `caption`.
    """

    low: float = 0
    high: float = 1
    bands: Sequence[int] = (1,)
    classes: Sequence[tuple[int, str]] = ()
    is_ordered: bool = True
    name: str = ""
    caption: str = ""
