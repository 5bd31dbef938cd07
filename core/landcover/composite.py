"""Many dates of Sentinel-2 as one cloud-free image."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import shapely
from affine import Affine

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath, staged, staged_if_given
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, progress
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.crs import keeps_distances, local_crs, metres_per_unit
from fieldwalker.core.geo.extent import window_of_extent
from fieldwalker.core.geo.geotiff import write_two_geotiffs
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.landcover.gathering import gather_scenes
from fieldwalker.core.landcover.scene import BANDS, Scene, date_in
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.parameters import (
    Range,
    checked,
)
from fieldwalker.core.results import Result

_CELL, _WIDEST = 10.0, 300_000
# The side of the blocks in which ESA packs its images, and the values that a median may hold at once per thread.
_TILE, _MOST_VALUES = 1024, 2**26


@checked
def sentinel_composite(
    scenes: AnyPath | Sequence[AnyPath],
    output: AnyPath,
    clear_dates: AnyPath | None = None,
    *,
    cloud_masks: Sequence[AnyPath] | None = None,
    statistic: Literal["mean", "median"] = "mean",
    extent: Sequence[Any] | None = None,
    max_cloud: Annotated[float, Range(0, 100)] = 100.0,
    offset: Annotated[float, Range(-10_000, 0)] | None = None,
) -> Result:
    """Write the mean or median reflectance of ten bands over the clear dates, at 10 m, and the number of those dates.

    `extent` is west, south, east, north and optionally their CRS. `offset` is for GeoTIFFs that state none and
    whose values allow it. Without it, each one's is told from its values and its date.
    """
    paths = [scenes] if isinstance(scenes, str | os.PathLike) else scenes
    found = gather_scenes(list(map(Path, paths)), list(map(Path, cloud_masks or ())), offset)
    protect_inputs([file for scene in found for file in scene.files], [output, clear_dates])
    usable = [scene for scene in found if scene.cloud_cover <= max_cloud]
    if not usable:
        raise FieldwalkerError(
            tr("All {} scenes have more than {:g}% cloud. Raise MAX_CLOUD.").format(len(found), max_cloud)
        )
    usable = _of_one_level(usable)
    grid = _common_grid(usable)
    if extent:
        wanted = RasterSource(tr("the scenes"), extent=extent[:4], extent_crs=extent[4] if len(extent) > 4 else None)
        grid = grid.clipped(window_of_extent(grid, wanted))
    if max(grid.rows, grid.cols) > _WIDEST:
        raise FieldwalkerError(
            tr("The scenes span more than {:,.0f} km. Check them, or set EXTENT.").format(_WIDEST * _CELL / 1000)
        )

    # Neighbouring products of one date overlap, and must not count twice.
    dates = [date_in(scene.name) or index for index, scene in enumerate(usable)]
    outlines, most = shapely.STRtree([scene.outline(grid) for scene in usable]), 0
    fitting = math.isqrt(_MOST_VALUES // (len(BANDS) * len(set(dates)))) // 64 * 64
    windows = grid.window.split(_TILE if statistic == "mean" else min(_TILE, max(fitting, 64)))

    def combine(window: Window) -> tuple[Window, Array, Array] | None:
        by_date = defaultdict(list)
        for index in np.sort(outlines.query(shapely.Polygon(grid.clipped(window).corners), "intersects")):
            by_date[dates[index]].append(usable[index])
        if not by_date:
            return None
        days = (_mean(scene.read(grid, window) for scene in same)[0] for same in by_date.values())
        return window, *(_mean(days) if statistic == "mean" else _median(np.stack(list(days))))

    def blocks() -> Iterator[tuple[Window, Array, Array]]:
        nonlocal most
        for done, block in enumerate(in_threads(combine, windows), start=1):
            if block:
                most = max(most, int(block[2].max()))
                yield block
            progress(done / len(windows))
        if not most:
            raise FieldwalkerError(tr("No cell is clear on any date. Add scenes, or check the cloud masks and EXTENT."))

    with staged(output) as draft, staged_if_given(clear_dates) as count_draft:
        labels = [BandLabel(name) for name in BANDS], [BandLabel("Clear dates")]
        write_two_geotiffs((draft, count_draft), grid, blocks(), labels)
    log.info(
        tr("The {} of {} scene(s) from {} date(s); a cell is clear on up to {}.").format(
            statistic, len(usable), len(set(dates)), most
        )
    )
    legends = {"output": Legend(0, 0.22, bands=(3, 2, 1)), "clear_dates": Legend(0, most)}
    return Result(scene_count=len(usable), legends=legends)


def _of_one_level(scenes: list[Scene]) -> list[Scene]:
    """The levels differ by the atmosphere, so their mean would show the outline of every cloud."""
    corrected = [scene for scene in scenes if scene.level == "2A"]
    if not corrected:
        return scenes
    covered = {(date_in(scene.name), scene.grid.transform) for scene in corrected}
    for scene in scenes:
        if scene.level == "1C" and (date_in(scene.name), scene.grid.transform) not in covered:
            raise FieldwalkerError(
                tr(
                    "{} is of Level 1C and {} of Level 2A, and their reflectances differ. Give scenes of one level."
                ).format(scene.name, corrected[0].name)
            )
    return [scene for scene in scenes if scene.level != "1C"]


def _common_grid(scenes: list[Scene]) -> Grid:
    """Cells of 10 m over all scenes: those of the commonest CRS's first scene, if they are of that size."""
    codes = [str(scene.grid.crs) for scene in scenes]
    lead = scenes[codes.index(max(sorted(codes), key=codes.count))].grid
    a, b, west, d, e, north = lead.transform[:6]
    if lead.crs and not (metres_per_unit(lead.crs) == 1 and keeps_distances(lead.crs, lead.corners)):
        lead = Grid(local_crs(lead.crs, lead.corners), Affine.scale(_CELL, -_CELL), 1, 1)
    elif b or d or not np.allclose((a, -e), _CELL, rtol=0.005):
        lead = Grid(lead.crs, Affine(_CELL, 0, west, 0, -_CELL, north), 1, 1)
    rows, cols = lead.map_to_cells(shapely.get_coordinates([scene.outline(lead) for scene in scenes]))
    if not np.isfinite(rows).all():
        raise FieldwalkerError(tr("The scenes lie too far apart for one grid. Check them and their CRS."))
    top, left = math.floor(rows.min() + 0.51), math.floor(cols.min() + 0.51)
    return lead.clipped(Window(top, left, math.ceil(rows.max() + 0.49) - top, math.ceil(cols.max() + 0.49) - left))


def _mean(images: Iterable[Array]) -> tuple[Array, Array]:
    total: Any = 0
    count: Any = 0
    for image in images:
        is_clear = np.isfinite(image[0])
        total, count = total + np.where(is_clear, image, 0), count + is_clear.astype(np.float32)
    return np.where(count > 0, total / np.maximum(count, 1), np.nan), count


def _median(images: Array) -> tuple[Array, Array]:
    count = np.isfinite(images[:, 0]).sum(axis=0)
    # NaN sorts last, so the middle of the clear dates is found by their count.
    images.sort(axis=0)
    low, high = (np.take_along_axis(images, middle[None, None], 0)[0] for middle in ((count - 1) // 2, count // 2))
    return (low + high) / 2, count.astype(np.float32)
