"""A sample landscape with known mounds, to learn and to test on."""

from typing import Annotated, NamedTuple

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS

from fieldwalker.common.contents import HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_range
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Heights
from fieldwalker.core.feedback import log, progress
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Grid
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.parameters import Range, Seed, checked
from fieldwalker.core.results import Result
from fieldwalker.core.simulation.builder import SceneBuilder
from fieldwalker.core.simulation.ground import add_hills, add_streams
from fieldwalker.core.simulation.kinds import KINDS, LOOK_ALIKES, draw_specimens
from fieldwalker.core.simulation.land_use import add_fields, add_track, irregular_parcels
from fieldwalker.core.simulation.laser_scanning import add_scanner_noise
from fieldwalker.core.simulation.plot import bell

# Open Atlantic, so that nobody takes the sample for a real place.
_CRS, _WEST, _SOUTH = 32627, 500_000, 5_300_000
_NARROWEST, _MOST_CELLS, _COARSEST_CELL = 200, 3000, 5
_LOOK_ALIKES = [LOOK_ALIKES[name] for name in ("rock_outcrop", "spoil_heap", "hummock")]
_LOOK_ALIKES_PER_KM2 = 50
_OTHER_SITES = [KINDS[name] for name in ("pit", "ring_ditch", "hearth", "ring_bank")]


class Landscape(NamedTuple):
    """Generated heights, and the outlines of the sites in them."""

    heights: Heights
    grid: Grid
    sites: Features
    look_alike_count: int


@checked
def sample_landscape(
    output: AnyPath,
    labels: AnyPath | None = None,
    register: AnyPath | None = None,
    *,
    size: Annotated[float, Range(_NARROWEST, _MOST_CELLS * _COARSEST_CELL)] = 1500.0,
    cell_size: Annotated[float, Range(0.25, _COARSEST_CELL)] = 1.0,
    count: Annotated[int, Range(0, 10_000)] = 40,
    other_count: Annotated[int, Range(0, 10_000)] = 0,
    seed: Seed = 1,
) -> Result:
    """Generate a DEM of hills, streams, fields and tracks, with burial mounds among look-alikes.

    Args:
        output: The GeoTIFF to write.
        labels: A layer for the sites' outlines, with `class` and `diameter`. None writes none.
        register: A layer of points for two of every three sites, each a few metres off, and for one that is gone.
        size: The width of the square in metres. It may span up to 3,000 cells.
        cell_size: The width of a cell in metres.
        count: The number of mounds.
        other_count: The number of pits, rings and charcoal hearths.
        seed: The same seed gives the same landscape.

    Returns:
        The figure `mound_count`.

    Example:
        fw.sample_landscape("sample.tif", "sample_mounds.gpkg", size=600, count=12)
    """
    check_range("SIZE", size, _NARROWEST, _MOST_CELLS * cell_size)
    with Outputs() as outputs:
        draft, target, register_target = outputs.file(output), outputs.layer(labels), outputs.layer(register)
        heights, grid, sites, look_alike_count = make_landscape(size, cell_size, count, seed, other_count)
        write_geotiff(draft, grid, [(grid.window, heights)], [BandLabel(unit="m")], content=HEIGHTS)
        if target:
            target.write([sites], "Polygon")
        if register_target:
            register_target.write([_register_of(sites, grid, seed)], "Point")
    log.info(tr("Sites: {}. Look-alikes: {}. Area: {:.3g} km².").format(len(sites), look_alike_count, size**2 / 1e6))
    return Result(mound_count=count)


def make_landscape(size: float, cell: float, count: int, seed: int, other_count: int = 0) -> Landscape:
    """A square of `size` metres with `count` mounds, `other_count` other sites, and as many look-alikes as fit."""
    builder = SceneBuilder(round(size / cell), cell, np.random.default_rng(seed))
    _add_countryside(builder)
    add_scanner_noise(builder, 0.015)
    progress(0.7)

    specimens = draw_specimens([KINDS["mound"]], count, builder.rng)
    specimens += draw_specimens(_OTHER_SITES, other_count, builder.rng)
    count = len(specimens)
    specimens += draw_specimens(_LOOK_ALIKES, round(_LOOK_ALIKES_PER_KM2 * (size / 1000) ** 2), builder.rng)
    footprints = [specimen.footprint for specimen in specimens]
    spots = builder.random_spots(100 * len(specimens) + 2000, margin=max(footprints))
    rows, cols = spots.astype(int).T
    spots = builder.spaced(spots[builder.is_clear[rows, cols]], footprints)
    if len(spots) < count:
        raise FieldwalkerError(tr("Only {} of {} sites fit. Lower COUNT or raise SIZE.").format(len(spots), count))
    for specimen, (row, col) in zip(specimens, spots, strict=False):
        builder.plant(specimen, row, col)

    transform = Affine(cell, 0, _WEST, 0, -cell, _SOUTH + builder.side * cell)
    grid, planted = Grid(CRS.from_epsg(_CRS), transform, *builder.shape), builder.planted[:count]
    rings = [grid.cells_to_map(rows=each.outline[:, 1], cols=each.outline[:, 0]) for each in planted]
    columns = {
        "class": np.array([each.specimen.kind.label for each in planted], dtype=object),
        "diameter": np.round([2 * each.specimen.radius for each in planted], 1),
    }
    sites = Features(np.array([shapely.Polygon(ring) for ring in rings], dtype=object), columns, grid.crs)
    return Landscape(builder.heights, grid, sites, len(spots) - count)


def _register_of(sites: Features, grid: Grid, seed: int) -> Features:
    """As real registers are: not complete, not exact, and with an entry of which nothing is left."""
    rng, listed = np.random.default_rng(seed), sites[np.arange(len(sites)) % 3 > 0]
    (west, south), (east, north) = grid.corners.min(axis=0), grid.corners.max(axis=0)
    spots = shapely.points(rng.uniform((west + 50, south + 50), (east - 50, north - 50), (20, 2)))
    emptiest = spots[np.argmax(np.nan_to_num(shapely.distance(spots, shapely.union_all(sites.shapes))))]
    places = np.append(shapely.points(listed.centres + rng.normal(0, 3, (len(listed), 2))), emptiest)
    columns = {
        "id": np.array([f"S-{number:03}" for number in range(1, len(places) + 1)], dtype=object),
        "class": np.append(listed.columns["class"], "mound").astype(object),
    }
    return Features(places, columns, grid.crs)


def _add_countryside(builder: SceneBuilder) -> None:
    """Stream valleys between uplands, with rough grazing, fields and tracks."""
    valleys = add_hills(builder, wavelengths=(1500, 90), height=14, decay=0.36, fold=0.1)
    add_hills(builder, wavelengths=(2400, 1200), height=5, altitude=builder.rng.uniform(80, 600))
    add_hills(builder, wavelengths=(400, 25), height=2 * np.tanh(valleys.shape))
    to_stream = add_streams(builder, valleys.noise)

    grazing = np.clip(3 * (builder.smooth_noise(700) - 0.5), 0, 1)
    add_hills(builder, wavelengths=(24, 3), height=0.035 + 0.13 * grazing, decay=0.6)
    add_fields(
        builder,
        irregular_parcels(builder, width=170),
        cover=(1 - grazing) * (1 - bell(to_stream, 20)),
        bank_heights=(-0.1, 0.3),
        bank_width=max(2, builder.cell),
        ridge_heights=(-0.03, 0.05),
        ridge_spacings=(6, 12),
        headland=8,
    )
    add_track(
        builder,
        builder.fractal_noise(1800, 400, 0.3),
        cover=1 - bell(to_stream, 4),
        rise=0.3,
        verge=2.5,
        ditch_depth=0.35,
        ditch_distance=4.5,
        ditch_width=1.2,
        clearance=15,
    )
