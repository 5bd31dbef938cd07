"""Every kind of object that can be planted. A new kind is a function from a Plot to a Form, and a line here."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from fieldwalker.core.arrays import Array, Heights
from fieldwalker.core.simulation import look_alikes, monuments
from fieldwalker.core.simulation.plot import Form, Plot


class Kind(NamedTuple):
    """`label` is its class, or empty for a look-alike. Diameters and heights (or depths) are ranges in metres.

    `footprint` is the ground that it needs for itself, in radii. `stepped` builds it for the paper's preset.
    """

    build: Callable[[Plot], Form]
    label: str
    diameters: tuple[float, float]
    heights: tuple[float, float]
    footprint: float = 1.3
    stepped: Callable[[Plot], Form] | None = None

    def widened(self, narrowest: float, widest: float) -> "Kind":
        """The kind with the ends of its range of diameters multiplied by these factors."""
        return self._replace(diameters=(narrowest * self.diameters[0], widest * self.diameters[1]))


class Specimen(NamedTuple):
    """One object. Its seed settles all its details, so it is the same in whichever tile it is built."""

    kind: Kind
    radius: float
    height: float
    seed: int

    @classmethod
    def draw(cls, kind: Kind, rng: np.random.Generator) -> "Specimen":
        """A random one within its kind's ranges. Wider objects tend to be higher."""
        wide, high = rng.random(2)
        (narrowest, widest), (lowest, highest) = kind.diameters, kind.heights
        diameter = narrowest * (widest / narrowest) ** wide
        height = lowest * (highest / lowest) ** (0.4 * wide + 0.6 * high)
        return cls(kind, diameter / 2, height, seed=int(rng.integers(2**62)))

    @property
    def footprint(self) -> float:
        """The radius of the ground that it needs for itself."""
        return self.kind.footprint * self.radius

    @property
    def reach(self) -> float:
        """The distance beyond which it changes nothing."""
        return self.footprint + 0.7 * self.radius

    def build(self, x: Array, y: Array, heights: Heights) -> Form:
        """Its form on cells that lie `x` and `y` metres from its centre. The outline is convex."""
        distance = np.sqrt(x * x + y * y)
        middle = heights[(distance <= max(self.radius / 2, distance.min())) & np.isfinite(heights)]
        level = middle.mean() if len(middle) else np.nan
        ground = np.nan_to_num(heights - level)
        form = self.kind.build(Plot(x, y, ground, self.radius, self.height, np.random.default_rng(self.seed)))
        fade = np.clip((self.reach - distance) / (0.5 * self.radius), 0, 1)
        hull = shapely.get_coordinates(shapely.convex_hull(shapely.linestrings(form.outline)))
        return Form((form.relief * fade).astype(np.float32), hull)


def draw_specimens(kinds: Sequence[Kind], count: int, rng: np.random.Generator) -> list[Specimen]:
    """So many random objects, of each of the kinds in turn."""
    return [Specimen.draw(kinds[index % len(kinds)], rng) for index in range(count)]


KINDS = {
    "method1": Kind(monuments.ring_with_pit, "kiln", (16, 21), (0.4, 1.2), 2.2, monuments.stepped_ring_with_pit),
    "method2": Kind(monuments.plain_ring, "kiln", (14, 24), (0.2, 0.6), 1.4, monuments.stepped_plain_ring),
    "tar_kiln": Kind(monuments.south_eastern_kiln, "tar kiln", (14, 24), (0.4, 1.7), 1.4),
    "mound": Kind(monuments.burial_mound, "mound", (10, 30), (0.2, 3)),
    "damaged_mound": Kind(monuments.damaged_mound, "mound", (10, 30), (0.35, 3)),
    "pit": Kind(monuments.pit, "pit", (6, 13), (0.5, 1.8)),
    "hearth": Kind(monuments.charcoal_hearth, "hearth", (7, 16), (0.1, 0.4)),
    "ring_bank": Kind(monuments.ring_bank, "ring", (9, 50), (0.15, 1.2), 1.5),
    "ring_ditch": Kind(monuments.ring_ditch, "ring", (9, 50), (0.15, 1), 1.5),
}

LOOK_ALIKES = {
    "mima_mound": Kind(look_alikes.mima_mound, "", (8, 22), (0.3, 1.5)),
    "rock_outcrop": Kind(look_alikes.rock_outcrop, "", (10, 30), (0.3, 3.7)),
    "thicket": Kind(look_alikes.thicket, "", (8, 22), (0.5, 2)),
    "spoil_heap": Kind(look_alikes.spoil_heap, "", (10, 30), (0.5, 3.7)),
    "tipped_loads": Kind(look_alikes.tipped_loads, "", (6, 26), (0.4, 2.5)),
    "hummock": Kind(look_alikes.hummock, "", (10, 30), (0.15, 1.8)),
    "hollow": Kind(look_alikes.hollow, "", (5, 30), (0.2, 2)),
    "small_hole": Kind(look_alikes.small_hole, "", (2, 4), (0.15, 0.9)),
    "pond": Kind(look_alikes.pond, "", (7, 50), (0.3, 2)),
    "tree_throw": Kind(look_alikes.tree_throw, "", (3, 7), (0.2, 0.9)),
    "roundabout": Kind(look_alikes.roundabout, "", (8, 36), (0.1, 1.8), 2.2),
    "house_platform": Kind(look_alikes.house_platform, "", (7, 32), (0.15, 1.8), 1.6),
    "bank_end": Kind(look_alikes.bank_end, "", (8, 36), (0.3, 2.5), 1.8),
    "facets": Kind(look_alikes.facets, "", (5, 26), (0.2, 2)),
    "golf_green": Kind(look_alikes.golf_green, "", (18, 44), (0.4, 1.8), 1.8),
}
