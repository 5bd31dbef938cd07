"""Planting objects in a user's DEM, tile by tile and on its own grid."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated

import numpy as np

from fieldwalker.common.contents import ALTERED_HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.ranges import check_choice, check_range
from fieldwalker.common.staging import AnyPath, staged, staged_if_given
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.exclusion import Exclusion
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.heights import unit_name
from fieldwalker.core.geo.layer_target import staged_layer_if_given
from fieldwalker.core.geo.masks import Rasterizer, open_mask
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput, paths_of
from fieldwalker.core.geo.tiling import map_tiles
from fieldwalker.core.parameters import (
    Clearance,
    OneOf,
    Preset,
    Range,
    Seed,
    TileSize,
    checked,
)
from fieldwalker.core.results import Result
from fieldwalker.core.simulation.kinds import KINDS, LOOK_ALIKES, Kind
from fieldwalker.core.simulation.placement import keep_apart, suitable_spots
from fieldwalker.core.simulation.planting import Specimen
from fieldwalker.core.simulation.site import Site
from fieldwalker.core.terrain.drainage import near_drainage

_MOST_OBJECTS = 200_000
_FEWEST_CELLS_ACROSS, _MOST_CELLS_ACROSS = 2, 1000


@checked
def simulate_features(
    dem: RasterInput,
    output: AnyPath,
    labels: AnyPath | None = None,
    label_raster: AnyPath | None = None,
    *,
    count: Annotated[int, Range(1, _MOST_OBJECTS)] = 100,
    kind: Annotated[str, OneOf(KINDS)] = "method2",
    preset: Preset = "default",
    min_diameter: float | None = None,
    max_diameter: float | None = None,
    min_height: float | None = None,
    max_height: float | None = None,
    look_alikes: Annotated[int, Range(0, _MOST_OBJECTS)] = 0,
    look_alike_kind: Annotated[str, OneOf(["mixed"], LOOK_ALIKES)] = "mima_mound",
    max_slope: Annotated[float, Range(0, 1000)] = 10.0,
    drainage: VectorInput | None = None,
    drainage_distance: Clearance = 15.0,
    mask: AreaInput | None = None,
    exclude: VectorInput | None = None,
    exclude_distance: Clearance = 0.0,
    seed: Seed = 1,
    tile_size: TileSize | None = None,
) -> Result:
    """Write the DEM with `count` objects of a kind and some unlabelled look-alikes, their outlines and their ids.

    No object stands on a slope over `max_slope` percent, near drainage (given, or else derived), outside `mask`,
    near `exclude` or on nodata. Sizes that are not given are the kind's own.
    """
    chosen = _chosen_kind(kind, preset, (min_diameter, max_diameter), (min_height, max_height))
    others = list(LOOK_ALIKES.values()) if look_alike_kind == "mixed" else [LOOK_ALIKES[look_alike_kind]]
    rng = np.random.default_rng(seed)
    specimens = [Specimen.draw(chosen, rng) for _ in range(count)]
    specimens += [Specimen.draw(others[index % len(others)], rng) for index in range(look_alikes)]

    with ExitStack() as stack:
        ground = stack.enter_context(open_dem(dem))
        inputs = [*ground.band.files, *paths_of(drainage, mask, exclude)]
        protect_inputs(inputs, [output, labels, label_raster])
        _check_cell(chosen, ground)
        draft = stack.enter_context(staged(output))
        labels_target = stack.enter_context(staged_layer_if_given(labels, inputs))
        ids_draft = stack.enter_context(staged_if_given(label_raster))

        with stage(0, 0.15):
            exclusions = [Exclusion.of_layer(exclude, ground.grid, exclude_distance)] if exclude else []
            if drainage or drainage_distance:
                exclusions.append(near_drainage(ground, drainage, drainage_distance))
        in_mask = stack.enter_context(open_mask(mask, ground.grid))
        footprints = np.array([each.footprint for each in specimens]) / ground.cell

        def placed(earlier: Array, radius: float, total: int) -> Array:
            free = suitable_spots(ground, radius, max_slope / 100, in_mask, exclusions, seed, tile_size)
            spots = np.concatenate([earlier, free])
            return np.asarray(spots[keep_apart(spots, footprints[:total])])

        with stage(0.15, 0.3):
            spots = placed(np.empty((0, 2), dtype=np.int64), chosen.footprint * chosen.diameters[1] / 2, count)
        with stage(0.3, 0.4):
            if look_alikes and len(spots) == count:
                spots = placed(spots, max(each.diameters[1] for each in others) / 2, count + look_alikes)
        _check_room(len(spots), count, look_alikes)

        site = Site(ground, specimens, ground.grid.cells_to_map(*spots.T))
        stored = ground.stored
        with stage(0.4, 0.85):
            blocks = map_tiles(stored, site.planted, 0, tile_size)
            label = BandLabel(unit=unit_name(ground.metres_per_height_unit))
            write_geotiff(draft, stored.grid, blocks, [label], content=ALTERED_HEIGHTS)
        outlines = site.labels(count, kind)
        if labels_target:
            labels_target.write([outlines], "Polygon")
        if ids_draft:
            rasterizer = Rasterizer(outlines.shapes, stored.grid, outlines.columns["id"])
            with stage(0.85, 1):
                windows = [each for each in stored.grid.window.split(1024) if rasterizer.reaches(each)]
                write_geotiff(ids_draft, stored.grid, ((each, rasterizer.read(each)) for each in windows))
    log.info(tr("Planted {:,} objects of the kind {} and {:,} look-alikes.").format(count, kind, look_alikes))
    return Result(planted_count=count, legends={"label_raster": Legend(1, count)})


def _chosen_kind(name: str, preset: str, diameters: Sequence[float | None], heights: Sequence[float | None]) -> Kind:
    check_choice("KIND", name, KINDS)
    check_choice("PRESET", preset, ("default", "paper"))
    kind = KINDS[name]
    if preset == "paper":
        if kind.stepped is None:
            raise FieldwalkerError(
                tr("The paper does not simulate the KIND {}. Choose method1 or method2.").format(name)
            )
        kind = kind._replace(build=kind.stepped, heights=(1, 1) if name == "method1" else kind.heights)
    return kind._replace(
        diameters=_span("DIAMETER", *diameters, usual=kind.diameters, limits=(1, 500)),
        heights=_span("HEIGHT", *heights, usual=kind.heights, limits=(0.01, 50)),
    )


def _span(
    name: str, *given: float | None, usual: tuple[float, float], limits: tuple[float, float]
) -> tuple[float, float]:
    """An end that is not given is the usual one, unless the other end has moved past it."""
    low, high = given
    low = min(usual[0], usual[0] if high is None else high) if low is None else low
    high = max(usual[1], low) if high is None else high
    check_range(f"MIN_{name}", low, *limits)
    check_range(f"MAX_{name}", high, low, limits[1])
    return low, high


def _check_cell(kind: Kind, dem: Dem) -> None:
    smallest, largest = kind.diameters
    if smallest < _FEWEST_CELLS_ACROSS * dem.cell * 0.99:
        raise FieldwalkerError(
            tr(
                "Cells of {:.3g} m are too coarse for objects {:g} m across. Use a finer DEM, or raise MIN_DIAMETER."
            ).format(dem.cell, smallest)
        )
    if largest > _MOST_CELLS_ACROSS * dem.cell:
        raise FieldwalkerError(
            tr(
                "Objects {:g} m across would span more than {:,} cells of {:.3g} m. Resample the DEM to coarser cells."
            ).format(largest, _MOST_CELLS_ACROSS, dem.cell)
        )


def _check_room(placed: int, count: int, look_alikes: int) -> None:
    remedy = tr("raise MAX_SLOPE, exclude less, fill holes, or use a larger DEM.")
    if placed < count:
        raise FieldwalkerError(
            tr("Only {} of {} objects fit on suitable ground. Lower COUNT, {}").format(placed, count, remedy)
        )
    if placed < count + look_alikes:
        raise FieldwalkerError(
            tr("Only {} of {} look-alikes fit beside the objects. Lower LOOK_ALIKES, {}").format(
                placed - count, look_alikes, remedy
            )
        )
