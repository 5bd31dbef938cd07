"""What the training scenes hold, and how much of it.

A new kind of monument is a row of MONUMENTS, a new class a row of CLASS_RULES, and a new sort of cemetery a row of
GROUPS. A new look-alike in `kinds.LOOK_ALIKES` needs nothing here.
"""

from typing import NamedTuple

from fieldwalker.core.simulation import other_shapes, variants
from fieldwalker.core.simulation.kinds import KINDS, LOOK_ALIKES, Kind


class ClassRules(NamedTuple):
    """What the monuments of one class need to get a label."""

    # Its greatest height over its radius, at radii of 8 m and of 13 m. Small mounds wear down sooner than large ones.
    steepest: tuple[float, float] = (0.2, 0.2)
    # The scale of the bumps that could hide it, in radii. At 0, they are the finest.
    bump_scale: float = 0
    # Half a mound is no proof of one. Of its outline, shrunk to this size, this share must have data.
    core_size: float = 0.85
    core_share: float = 0.82


CLASS_RULES = {
    "mound": ClassRules(steepest=(0.19, 0.28), bump_scale=1 / 3),
    "pit": ClassRules(steepest=(0.5, 0.5), bump_scale=1 / 4, core_size=0.55, core_share=0.65),
    "ring": ClassRules(),
    "hearth": ClassRules(steepest=(0.15, 0.11)),
}


class Stock(NamedTuple):
    """How many of a kind to try to plant, and how many times that in woods.

    A monument must be `contrast` times as high as the ground's own bumps, and lie between the `slopes`, as fractions.
    """

    kind: Kind
    per_km2: float = 0
    contrast: float = 0
    slopes: tuple[float, float] = (0, 0.3)
    in_woods: float = 1


class Group(NamedTuple):
    """Objects that lie together, from the first to the second of `counts`. Monuments in a group may be fainter."""

    stocks: tuple[Stock, ...]
    per_km2: float
    counts: tuple[int, int]
    in_woods: float = 1


def _sized(name: str, diameters: tuple[float, float], heights: tuple[float, float]) -> Kind:
    return KINDS[name]._replace(diameters=diameters, heights=heights)


_BARROW = _sized("mound", (9, 30), (0.28, 2.8))
_DAMAGED_BARROW = _sized("damaged_mound", (9, 30), (0.35, 2.4))
_LOW_MOUND = Kind(variants.low_mound, "mound", (7.5, 20), (0.22, 0.8))
_SLUMPED_MOUND = Kind(variants.slumped_mound, "mound", (9, 26), (0.35, 2.4))
_PIT = _sized("pit", (6.5, 14), (0.45, 1.9))
_CRATER = Kind(variants.crater, "pit", (6, 18), (0.45, 2.8))

MONUMENTS = (
    Stock(_BARROW, 24, contrast=4),
    Stock(_DAMAGED_BARROW, 70, contrast=3.7),
    Stock(_SLUMPED_MOUND, 35, contrast=4),
    Stock(_LOW_MOUND._replace(diameters=(9, 20)), 28, contrast=3.6),
    Stock(Kind(variants.trenched_mound, "mound", (11, 32), (0.45, 2.8)), 7, contrast=4.5),
    Stock(_sized("mound", (26, 52), (0.7, 6)), 3, contrast=7),
    Stock(_sized("damaged_mound", (26, 48), (1.2, 6)), 2, contrast=9),
    Stock(_sized("mound", (5.5, 10), (0.4, 0.8)), 3, contrast=8),
    Stock(_PIT, 28, contrast=3.3, slopes=(0, 0.4)),
    Stock(Kind(variants.small_pit, "pit", (6, 10), (0.4, 1.1)), 30, contrast=2.6, slopes=(0, 0.5)),
    Stock(_CRATER, 12, contrast=5),
    Stock(_sized("pit", (14, 40), (0.8, 5)), 2, contrast=9),
    Stock(Kind(variants.raised_hearth, "hearth", (6, 12), (0.11, 0.55)), 12, 1.7, (0, 0.1), in_woods=14),
    Stock(Kind(variants.rimmed_hearth, "hearth", (7, 12), (0.08, 0.24)), 4, 1.4, (0, 0.1), in_woods=14),
    Stock(Kind(variants.slope_hearth, "hearth", (7, 15), (0.1, 0.3)), 40, 0.8, slopes=(0.11, 0.65), in_woods=2),
    Stock(_sized("hearth", (8, 17), (0.13, 0.4)), 6, contrast=2.5, slopes=(0, 0.55), in_woods=2),
    Stock(KINDS["ring_bank"], 6, contrast=4),
    Stock(KINDS["ring_ditch"], 6, contrast=4),
    Stock(KINDS["method2"]._replace(label="ring", heights=(0.3, 0.9)), 2, contrast=3),
)

KNOLLS = Stock(Kind(other_shapes.knoll, "", (12, 45), (0.5, 4.5), 1.5))
# Some natural hummocks are as round as barrows. Their shapeless neighbours give them away.
_HUMMOCKS = (
    Stock(_LOW_MOUND._replace(label="", heights=(0.25, 1.2))),
    *[Stock(Kind(other_shapes.oval_hummock, "", (9, 24), (0.25, 1.3)))] * 3,
    Stock(KNOLLS.kind._replace(diameters=(10, 30), heights=(0.3, 1.8), footprint=1.2)),
)
_DRIFTS = (
    *[Stock(Kind(other_shapes.drifted_hummock, "", (9, 24), (0.3, 1.7), footprint=0.65))] * 4,
    Stock(Kind(other_shapes.oval_hummock, "", (12, 34), (0.4, 2), footprint=0.6)),
)

GROUPS = (
    Group(_DRIFTS, per_km2=3, counts=(7, 30)),
    Group(_HUMMOCKS, per_km2=1.8, counts=(10, 36), in_woods=0.3),
    Group((Stock(_BARROW, contrast=3.3), Stock(_DAMAGED_BARROW, contrast=3.6)), per_km2=1.3, counts=(2, 12)),
    Group(
        (
            Stock(_LOW_MOUND._replace(diameters=(7, 16)), contrast=2.7),
            Stock(_LOW_MOUND, contrast=2.7),
            Stock(_sized("mound", (8, 20), (0.3, 1.5)), contrast=3),
            Stock(_sized("damaged_mound", (8, 18), (0.35, 1.3)), contrast=3.3),
        ),
        per_km2=1.6,
        counts=(5, 30),
        in_woods=4,
    ),
    Group((Stock(_SLUMPED_MOUND._replace(diameters=(8, 22)), contrast=3),), 2.2, counts=(5, 28), in_woods=3),
    Group((Stock(_PIT, contrast=3.2),), per_km2=0.6, counts=(2, 8)),
    Group((Stock(_CRATER, contrast=4),), per_km2=0.4, counts=(3, 25)),
)

# Others get 3.5. Nothing in a DEM tells a lone mima mound from a barrow.
_LOOK_ALIKES_PER_KM2 = {"thicket": 8, "roundabout": 8, "house_platform": 6, "bank_end": 6, "mima_mound": 0}
OTHERS = (
    *(Stock(kind.widened(0.7, 1.3), _LOOK_ALIKES_PER_KM2.get(name, 3.5)) for name, kind in LOOK_ALIKES.items()),
    # Fresh heaps are steeper than any old mound of their width, and fresh scrapes smaller than old pits.
    Stock(_sized("damaged_mound", (6, 14), (1.3, 2.8))._replace(label=""), 4),
    Stock(_sized("pit", (3, 4.8), (0.2, 0.5))._replace(label=""), 5),
    Stock(Kind(other_shapes.long_mound, "", (14, 70), (0.3, 2.5)), 4),
    Stock(Kind(other_shapes.rectangular_enclosure, "", (8, 60), (0.15, 1.2), 1.4), 4),
    Stock(Kind(other_shapes.square_mound, "", (8, 40), (0.2, 2.5), 1.4), 3),
    Stock(Kind(other_shapes.cellar, "", (7, 20), (0.3, 1.8), 1.6), 3),
    Stock(Kind(other_shapes.horseshoe, "", (7, 26), (0.3, 1.5)), 3),
    Stock(Kind(other_shapes.zigzag_trench, "", (24, 50), (0.3, 1.2)), 1.5),
    Stock(Kind(other_shapes.ramp, "", (40, 80), (1, 6), 1.1), 2),
    Stock(Kind(other_shapes.swelling_in_a_bank, "", (36, 64), (0.4, 2.5), 1.1), 3),
)
_ALL_STOCKS = (*OTHERS, KNOLLS, *MONUMENTS, *_HUMMOCKS, *_DRIFTS)
# The names of all shapes that are planted.
OTHER_SHAPES = tuple(dict.fromkeys(stock.kind.build.__name__ for stock in _ALL_STOCKS))
