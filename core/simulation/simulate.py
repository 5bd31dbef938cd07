"""Planting objects in a user's DEM, tile by tile and on its own grid."""

from pathlib import Path
from typing import Annotated

from fieldwalker.common.contents import ALTERED_HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.ranges import check_range
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.exclusion import Exclusion
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Grid
from fieldwalker.core.geo.heights import unit_name
from fieldwalker.core.geo.masks import Rasterizer, open_mask
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.parameters import Clearance, OneOf, Preset, Range, Seed, TileSize, checked
from fieldwalker.core.results import Result
from fieldwalker.core.simulation.kinds import KINDS, LOOK_ALIKES, Kind
from fieldwalker.core.simulation.placement import SuitableGround
from fieldwalker.core.simulation.planting import plant_objects
from fieldwalker.core.terrain.drainage import near_drainage

_MOST_OBJECTS = 200_000
_DIAMETERS, _HEIGHTS = Range(1, 500), Range(0.01, 50)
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
    min_diameter: Annotated[float, _DIAMETERS] | None = None,
    max_diameter: Annotated[float, _DIAMETERS] | None = None,
    min_height: Annotated[float, _HEIGHTS] | None = None,
    max_height: Annotated[float, _HEIGHTS] | None = None,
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
    """Plant simulated earthworks in a DEM and write their outlines, to train a detector on.

    The objects keep clear of each other, of nodata, of steep slopes and of drainage.

    Args:
        dem: A terrain model.
        output: The GeoTIFF to write, on the DEM's grid and in its unit.
        labels: A layer for the objects' outlines, with their class and size. None writes none.
        label_raster: A GeoTIFF for the objects' ids. None writes none.
        count, kind: How many objects to plant, and of which kind.
        preset: With `paper`, the two kilns of Peck et al. (2026) have hard steps and are not weathered.
        min_diameter, max_diameter, min_height, max_height: The objects' sizes in metres. A hollow's height is its
            depth. None takes the kind's own.
        look_alikes, look_alike_kind: How many objects to plant without an outline, and of which kind. `mixed` takes
            each in turn.
        max_slope: The steepest ground under an object, in percent.
        drainage, drainage_distance: Streams, and the metres to keep from them. None derives them from the DEM.
        mask: Polygons or a raster that mark where objects may stand. None allows all of the DEM.
        exclude, exclude_distance: Features to avoid, and the metres to keep from them. None avoids nothing.
        seed: The same seed gives the same objects.
        tile_size: The cells on a side of a tile, which change only the memory used. None chooses a size.

    Returns:
        The figure `planted_count`.

    Example:
        fw.simulate_features("dem.tif", "kilns.tif", "kilns.gpkg", kind="tar_kiln", count=20, look_alikes=20)
    """
    chosen = _papers_kind(kind) if preset == "paper" else KINDS[kind]
    chosen = chosen._replace(
        diameters=_range("MAX_DIAMETER", min_diameter, max_diameter, chosen.diameters, _DIAMETERS),
        heights=_range("MAX_HEIGHT", min_height, max_height, chosen.heights, _HEIGHTS),
    )
    others = list(LOOK_ALIKES.values()) if look_alike_kind == "mixed" else [LOOK_ALIKES[look_alike_kind]]
    with open_dem(dem) as terrain, Outputs(terrain, drainage, mask, exclude) as outputs:
        draft, target, ids_draft = outputs.file(output), outputs.layer(labels), outputs.file(label_raster)
        _check_cell(chosen, terrain)
        with stage(0, 0.15):
            exclusions = [Exclusion.of_layer(exclude, terrain.grid, exclude_distance)] if exclude else []
            if drainage or drainage_distance:
                exclusions.append(near_drainage(terrain, drainage, drainage_distance))
        with stage(0.15, 0.4), open_mask(mask, terrain.grid) as in_mask:
            suitable = SuitableGround(terrain, max_slope / 100, in_mask, exclusions, tile_size)
            planted = plant_objects(suitable, chosen, count, others, look_alikes, seed)
        with stage(0.4, 0.85):
            label = BandLabel(unit=unit_name(terrain.metres_per_height_unit))
            write_geotiff(draft, terrain.band.grid, planted.blocks(tile_size), [label], content=ALTERED_HEIGHTS)
        outlines = planted.outlines(kind)
        if target:
            target.write([outlines], "Polygon")
        if ids_draft:
            _write_ids(ids_draft, terrain.band.grid, outlines)
    log.info(tr("Objects added: {:,}. Look-alikes added: {:,}.").format(count, look_alikes))
    return Result(planted_count=count, legends={"label_raster": Legend(1, count)})


def _papers_kind(name: str) -> Kind:
    kind = KINDS[name]
    if kind.stepped is None:
        raise FieldwalkerError(
            tr(
                "Peck et al. (2026) do not simulate the kind {}. Choose the tar kiln of method 1 or 2 "
                "(method1, method2)."
            ).format(name)
        )
    return kind._replace(build=kind.stepped, heights=(1, 1) if name == "method1" else kind.heights)


def _range(
    high_name: str, low: float | None, high: float | None, usual: tuple[float, float], limits: Range
) -> tuple[float, float]:
    """An end that is not given is the usual one, unless the other end has moved past it."""
    if low is None:
        low = usual[0] if high is None else min(usual[0], high)
    if high is None:
        high = max(usual[1], low)
    check_range(high_name, high, low, limits.high)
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
                "Objects {:g} m across would cover more than {:,} cells of {:.3g} m. Resample the DEM to coarser cells."
            ).format(largest, _MOST_CELLS_ACROSS, dem.cell)
        )


def _write_ids(path: Path, grid: Grid, outlines: Features) -> None:
    rasterizer = Rasterizer(outlines.shapes, grid, outlines.columns["id"])
    windows = filter(rasterizer.reaches, grid.window.split(1024))
    write_geotiff(path, grid, ((window, rasterizer.read(window)) for window in windows))
