"""What the two ways of finding candidates have in common."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Protocol

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.learning.forest import ForestRecipe


class Candidates(NamedTuple):
    """The candidates of one tile, on the working grid.

    `peaks_by_step` holds the x and y of the peaks left after each of the method's steps. `counts` are more to log.
    """

    features: Features
    peaks_by_step: list[Array]
    counts: dict[str, int]


class Method(Protocol):
    """A frozen dataclass whose fields are the settings that a model must share with its candidates."""

    preset: ClassVar[str]
    steps: ClassVar[tuple[str, ...]]
    variables: ClassVar[Mapping[str, str]]
    recipe: ClassVar[ForestRecipe]

    @staticmethod
    def losses(count: int) -> tuple[str, ...]:
        """For each of the `steps`, a sentence on so many known mounds that fail it."""

    @property
    def ideal_cell(self) -> float:
        """The cell size, in metres, to which a finer DEM is averaged."""

    @property
    def largest_diameter(self) -> float:
        """The width of the largest mound sought, in metres."""

    def halo(self, cell: float) -> int:
        """How many cells a tile needs around it."""

    def examine(self, tile: Tile) -> Candidates:
        """Find and measure the tile's candidates."""

    def pair_up(self, candidates: Features, labels: Features, distance: float) -> tuple[Array, Array]:
        """Each label's own candidate (-1 for none), and the candidates that are neither mound nor counter-example."""
