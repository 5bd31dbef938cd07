"""The one scene builder: ground first, then land use, then objects, and last the laser scanning.

`ground`, `land_use` and `laser_scanning` hold the steps. `landscape` and `scenes` take them with their own settings.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array, Heights
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.simulation.kinds import Specimen
from fieldwalker.core.simulation.noise import fractal_noise, smooth_noise
from fieldwalker.core.simulation.placement import keep_apart


class Planted(NamedTuple):
    """An object in a scene, with its closed outline as columns and rows of cell centres."""

    specimen: Specimen
    outline: Array


class SceneBuilder:
    """A north-up square of `side` cells, each `cell` metres wide. It starts level, and each step changes it.

    Steps also mark what the ground is, for the objects that come later. `is_clear` is away from streams and tracks,
    and `is_disturbed` is among the ditches, roads and houses of real terrain.
    """

    def __init__(self, side: int, cell: float, rng: np.random.Generator) -> None:
        self.side, self.cell, self.rng = side, cell, rng
        self.shape = (side, side)
        self.heights: Heights = np.zeros(self.shape, dtype=np.float32)
        self.has_data = np.ones(self.shape, dtype=bool)
        self.is_clear = np.ones(self.shape, dtype=bool)
        self.is_built_up = np.zeros(self.shape, dtype=bool)
        self.is_disturbed = np.zeros(self.shape, dtype=bool)
        self.is_wooded = self.is_real = self.is_settled = False
        self.is_dune = np.zeros(self.shape, dtype=bool)
        self.planted: list[Planted] = []

    def sometimes(self, chance: float) -> bool:
        """True with this chance."""
        return bool(self.rng.random() < chance)

    def smooth_noise(self, wavelength: float) -> Array:
        """A random value of deviation about 1 for each cell, with bumps about `wavelength` metres apart."""
        return smooth_noise(self.rng, self.shape, wavelength / self.cell)

    def fractal_noise(self, longest: float, shortest: float, decay: float) -> Array:
        """Noise at every octave from `longest` to `shortest` metres, each `decay` times as strong as the last."""
        return fractal_noise(self.rng, self.shape, longest / self.cell, shortest / self.cell, decay)

    def region(self, share: float) -> Array:
        """1 on a random part of the scene, about this share of it, and 0 elsewhere, with a soft border."""
        noise = self.smooth_noise(self.side * self.cell)
        level = np.quantile(noise[::16, ::16], 1 - share)
        return np.asarray(np.clip(6 * (noise - level) + 0.5, 0, 1), dtype=np.float32)

    def distance_to_zero(self, values: Array) -> Array:
        """Each cell's metres from the line on which some smooth values pass through 0."""
        return np.asarray(np.abs(values) / np.maximum(np.hypot(*np.gradient(values, self.cell)), 1e-9))

    def random_spots(self, count: int, margin: float = 0) -> Array:
        """Fractional rows and columns, at least `margin` metres from the border. There are none if it is too wide."""
        cells = margin / self.cell
        spots = self.rng.random((count, 2)) * max(self.side - 2 * cells, 0) + cells
        return np.asarray(spots[(spots < self.side).all(axis=1)])

    def spaced(self, spots: Array, radii: Sequence[float]) -> Array:
        """For each disc of so many metres, the next spot where it touches no earlier one, while spots last."""
        return np.asarray(spots[keep_apart(spots, np.array(radii) / self.cell)])

    def plant(self, specimen: Specimen, row: float, col: float) -> None:
        """Add an object to the heights and to `planted`."""
        window = Window(int(row), int(col), 1, 1).grown(int(specimen.reach / self.cell) + 1)
        rows, cols = np.mgrid[window.top : window.bottom, window.left : window.right].astype(np.float32)
        east, north = (cols - col) * self.cell, (row - rows) * self.cell
        relief, outline = specimen.build(east, north, window.cut_from(self.heights))
        whole = Window(0, 0, *self.shape)
        part = window.overlap(whole)
        self.heights[part.inside(whole)] += relief[part.inside(window)]
        self.planted.append(Planted(specimen, outline / (self.cell, -self.cell) + (col, row)))
