"""Training scenes for the bundled detector: any ground, used by people, with monuments among things like them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array, Heights
from fieldwalker.core.simulation.builder import SceneBuilder
from fieldwalker.core.simulation.ground import (
    Terrain,
    add_dunes,
    add_forest_floor,
    add_hills,
    add_real_terrain,
    add_undergrowth,
)
from fieldwalker.core.simulation.land_use import add_fields, add_suburb, add_track, bent_axes, rectangular_parcels
from fieldwalker.core.simulation.laser_scanning import add_flaws, add_gaps, add_scanner_noise
from fieldwalker.core.simulation.scene_objects import add_objects, is_labelled
from fieldwalker.core.simulation.stock import CLASS_RULES

SIDE = 512
CLASSES = tuple(CLASS_RULES)


class Scene(NamedTuple):
    """Heights in cells of 1 m, closed outlines as columns and rows of cell centres, and their CLASSES by number."""

    heights: Heights
    outlines: list[Array]
    classes: Array


def scene(seed: Sequence[int], terrains: Sequence[Terrain] = ()) -> Scene:
    """A square of SIDE cells with its monuments."""
    builder = built_scene(seed, terrains, SIDE, crowding=1)
    labelled = [each for each in builder.planted if is_labelled(each, builder.heights)]
    classes = np.array([CLASSES.index(each.specimen.kind.label) for each in labelled], dtype=np.int64)
    return Scene(builder.heights, [each.outline for each in labelled], classes)


def built_scene(seed: Sequence[int], terrains: Sequence[Terrain], side: int, crowding: float) -> SceneBuilder:
    """A square on generated ground, or on a piece of the `terrains`, with all that is known of it."""
    builder = SceneBuilder(side, 1.0, np.random.default_rng(seed))
    if terrains and builder.sometimes(0.75):
        add_real_terrain(builder, terrains)
        # Real terrain brings land use of its own.
        _use_land(builder, intensity=0.3)
    else:
        _add_any_hills(builder)
        _use_land(builder, intensity=1)
    add_objects(builder, crowding)
    add_scanner_noise(builder, builder.rng.uniform(0, 0.37) ** 3)
    add_flaws(builder)
    add_gaps(builder)
    return builder


def _use_land(builder: SceneBuilder, intensity: float) -> None:
    for add, chance in ((add_dunes, 0.3), (_add_any_fields, 0.5), (add_undergrowth, 0.4), (add_suburb, 0.3)):
        if builder.sometimes(intensity * chance):
            add(builder)
    if intensity and not builder.is_built_up.any() and builder.sometimes(0.3):
        add_forest_floor(builder)
    for _ in range(builder.rng.poisson(intensity * builder.side / 300)):
        _add_any_track(builder)


def _add_any_hills(builder: SceneBuilder) -> None:
    rng = builder.rng
    height, fold = float(np.exp(rng.uniform(-1.5, 2.2))), None
    if builder.sometimes(0.25):
        height, fold = height if builder.sometimes(0.5) else -height, 0
    add_hills(builder, wavelengths=(512, 4), height=height, decay=rng.uniform(0.28, 0.45), fold=fold)


def _add_any_fields(builder: SceneBuilder) -> None:
    rng = builder.rng
    unevenness = 1 + rng.uniform(0, 0.5) * builder.smooth_noise(14)
    has_boundary = builder.smooth_noise(150) > rng.uniform(-2, 0.3)
    highest_ridge = rng.uniform(0.02, 0.2)
    add_fields(
        builder,
        rectangular_parcels(builder, length=rng.uniform(50, 260), width=rng.uniform(25, 130), bend=rng.uniform(0, 20)),
        cover=builder.region(rng.uniform(0.5, 1)),
        bank_heights=(0.5, 0.5),
        bank_scale=rng.uniform(-1, 0.8) * unevenness * has_boundary,
        bank_width=rng.uniform(0.8, 2.7),
        ridge_heights=(-1.5 * highest_ridge, highest_ridge),
        ridge_spacings=(3, 16),
        headland=4.5,
        step=rng.uniform(0, 0.7) ** 2,
        blur=rng.uniform(0.5, 1.3),
    )


def _add_any_track(builder: SceneBuilder) -> None:
    """A winding track, road or stream through a random cell, cut into the ground or banked up."""
    rng = builder.rng
    along, across = bent_axes(builder, rng.uniform(0, 50))
    half_width, slope_width = rng.uniform(0.7, 5), rng.uniform(1, 6)
    undulation = 1 + 0.5 * np.sin(along / rng.uniform(15, 80))
    has_ditch = builder.smooth_noise(25) < rng.uniform(0.3, 3)
    add_track(
        builder,
        across - across[tuple(rng.integers(builder.side, size=2))],
        half_width=half_width,
        is_levelled=True,
        rise=rng.uniform(-0.3, 0.2) * slope_width * undulation,
        verge=0.57 * slope_width,
        ditch_depth=rng.uniform(-0.3, 0.8) * has_ditch,
        ditch_distance=half_width + slope_width + 1,
        ditch_width=rng.uniform(0.7, 1.7),
        clearance=half_width + 0.87 * slope_width,
    )
