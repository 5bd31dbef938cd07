"""Many dates of Sentinel-2 as one cloud-free image."""

import datetime
import math
import tempfile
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
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.crs import keeps_distances, local_crs, metres_per_unit
from fieldwalker.core.geo.extent import window_of_extent
from fieldwalker.core.geo.geotiff import write_two_geotiffs
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterSource, VectorSource
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.landcover.catalogue import Catalogue
from fieldwalker.core.landcover.fetching import Download
from fieldwalker.core.landcover.gathering import gather_scenes
from fieldwalker.core.landcover.request import days_between, extent_to_fetch
from fieldwalker.core.landcover.scene import BANDS, SentinelScene, date_in
from fieldwalker.core.parameters import Range, checked
from fieldwalker.core.results import Result

Statistic = Literal["mean", "median"]

_CELL, _WIDEST = 10.0, 300_000
# The side of the blocks in which ESA packs its images, and the values that a median may hold at once per thread.
_TILE, _MOST_VALUES = 1024, 2**26


class Composite:
    """Scenes on one grid, to be combined tile by tile. As a `Raster`, it is 1 in any window that a scene reaches."""

    name = tr("the scenes")

    def __init__(self, scenes: list[SentinelScene], grid: Grid) -> None:
        self.scenes, self.grid = scenes, grid
        # Neighbouring products of one date overlap, and must not count twice.
        self._dates = [date_in(scene.name) or index for index, scene in enumerate(scenes)]
        self._outlines = shapely.STRtree([scene.outline(grid) for scene in scenes])
        self.date_count = len(set(self._dates))
        self.most_clear_dates = 0

    def may_have_data(self, window: Window) -> bool:
        """Whether any scene reaches the window."""
        return bool(self._by_date(window))

    def read(self, window: Window) -> Array:
        """1 in every cell, or NaN if no scene reaches the window."""
        return np.full((window.rows, window.cols), 1 if self.may_have_data(window) else np.nan, dtype=np.float32)

    def blocks(self, statistic: Statistic) -> Iterator[tuple[Window, Array, Array]]:
        """Each tile's reflectance and number of clear dates. `most_clear_dates` is known once all are read."""

        def combine(tile: Tile) -> tuple[Window, Array, Array]:
            dates = self._by_date(tile.window)
            images = (_mean(scene.read(self.grid, tile.window) for scene in same)[0] for same in dates)
            values, counts = _mean(images) if statistic == "mean" else _median(np.stack(list(images)))
            return tile.window, values, counts

        size = _TILE
        if statistic == "median":
            fitting = math.isqrt(_MOST_VALUES // (len(BANDS) * self.date_count)) // 64 * 64
            size = min(_TILE, max(fitting, 64))
        if self.may_have_data(self.grid.window):
            for window, values, counts in map_tiles(self, combine, 0, size):
                self.most_clear_dates = max(self.most_clear_dates, int(counts.max()))
                yield window, values, counts
        if not self.most_clear_dates:
            raise FieldwalkerError(tr("No cell is clear on any date. Add scenes, or check the cloud masks and EXTENT."))

    def _by_date(self, window: Window) -> list[list[SentinelScene]]:
        """The scenes that reach a window, with those of one date together."""
        by_date = defaultdict(list)
        for index in np.sort(self._outlines.query(shapely.Polygon(self.grid.clipped(window).corners), "intersects")):
            by_date[self._dates[index]].append(self.scenes[index])
        return list(by_date.values())


@checked
def sentinel_composite(
    scenes: Sequence[AnyPath] | None = None,
    output: AnyPath | None = None,
    clear_dates: AnyPath | None = None,
    *,
    catalogue: str | None = None,
    date_from: datetime.date | str | None = None,
    date_to: datetime.date | str | None = None,
    cover: Sequence[RasterSource | VectorSource | AnyPath] | None = None,
    max_dates: Annotated[int, Range(1, 100)] = 10,
    collection: str = "sentinel-2-l2a",
    cloud_masks: Sequence[AnyPath] | None = None,
    statistic: Statistic = "mean",
    extent: Sequence[Any] | None = None,
    max_cloud: Annotated[float, Range(0, 100)] = 100.0,
    offset: Annotated[float, Range(-10_000, 0)] | None = None,
) -> Result:
    """Combine many dates of Sentinel-2 into one cloud-free image of ten bands, in cells of 10 m.

    Args:
        scenes: SAFE folders, their zips, GeoTIFFs of all bands or of one each, or folders that hold such scenes.
        output: The GeoTIFF of reflectances to write.
        clear_dates: A GeoTIFF for the number of dates that each cell is made from. None writes none.
        catalogue: Instead of `scenes`: `Earth Search`, `Planetary Computer` or the address of a STAC catalogue. The
            extent and the dates are sent to it. If None, nothing goes to the network.
        date_from, date_to: The first and the last day to take from the catalogue, such as `2024-06-30`.
        cover: Rasters and vector layers whose ground is asked of the catalogue, if there is no `extent`.
        max_dates: So many of the catalogue's dates are used: those that are clearest over the extent.
        collection: The catalogue's name for Level 2A.
        cloud_masks: Rasters of 0 and 1, or with SCL or QA60 in their names. They are matched to the scenes by date,
            or else by order. None takes such files from beside the scenes.
        statistic: How a cell's clear dates are combined.
        extent: West, south, east, north and optionally their CRS. None takes all that the scenes cover.
        max_cloud: SAFE products and the scenes of a catalogue with more cloud than this percentage are skipped.
        offset: What to add to the stored values of GeoTIFFs that state no offset, where their values allow it.
            None tells it from each scene's values and date.

    Returns:
        The figure `scene_count`.

    Example:
        fw.sentinel_composite(["scene.tif"], "composite.tif", statistic="median")
    """
    if not output:
        raise FieldwalkerError(tr("{} is not set. Give it a value.").format("OUTPUT"))
    if bool(scenes) == bool(catalogue):
        raise FieldwalkerError(tr("Set either SCENES, or CATALOGUE with FROM and TO."))
    gathered = gather_scenes(list(map(Path, scenes)), list(map(Path, cloud_masks or ())), offset) if scenes else []
    with Outputs(gathered, cover) as outputs:
        drafts = outputs.file(output), outputs.file(clear_dates)
        if catalogue:
            days, (extent, outline) = days_between(date_from, date_to), extent_to_fetch(extent, cover or ())
            folder = outputs.enter_context(tempfile.TemporaryDirectory(dir=drafts[0].parent))
            download = Download(Catalogue(catalogue, collection), outline, Path(folder))
            with stage(0, 0.9):
                gathered = download.clearest_scenes(days, max_dates, max_cloud, offset)
            outputs.enter_context(stage(0.9, 1))
        usable = _of_one_level(_clear_enough(gathered, max_cloud))
        composite = Composite(usable, _within(_common_grid(usable), extent))
        labels = [BandLabel(name) for name in BANDS], [BandLabel("Clear dates")]
        write_two_geotiffs(drafts, composite.grid, composite.blocks(statistic), labels)
    message = tr("Scenes combined: {}. Dates: {}. Most clear dates in one cell: {}.")
    log.info(message.format(len(usable), composite.date_count, composite.most_clear_dates))
    legends = {"output": Legend(0, 0.22, bands=(3, 2, 1)), "clear_dates": Legend(0, composite.most_clear_dates)}
    return Result(scene_count=len(usable), legends=legends)


def _clear_enough(scenes: list[SentinelScene], max_cloud: float) -> list[SentinelScene]:
    usable = [scene for scene in scenes if scene.cloud_cover <= max_cloud]
    if not usable:
        raise FieldwalkerError(
            tr("All {} scenes have more than {:g}% cloud. Raise MAX_CLOUD.").format(len(scenes), max_cloud)
        )
    return usable


def _of_one_level(scenes: list[SentinelScene]) -> list[SentinelScene]:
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


def _common_grid(scenes: list[SentinelScene]) -> Grid:
    """Cells of 10 m over all scenes: those of the first scene in the commonest CRS, if they are that size."""
    codes = [str(scene.grid.crs) for scene in scenes]
    lead = scenes[codes.index(max(sorted(codes), key=codes.count))].grid
    a, b, west, d, e, north = lead.transform[:6]
    if lead.crs and not (metres_per_unit(lead.crs) == 1 and keeps_distances(lead.crs, lead.corners)):
        lead = Grid(local_crs(lead.crs, lead.corners), Affine.scale(_CELL, -_CELL), 1, 1)
    elif b or d or not np.allclose((a, -e), _CELL, rtol=0.005):
        lead = Grid(lead.crs, Affine(_CELL, 0, west, 0, -_CELL, north), 1, 1)
    pixels = lead.map_to_pixels(shapely.get_coordinates([scene.outline(lead) for scene in scenes]))
    if not np.isfinite(pixels).all():
        raise FieldwalkerError(tr("The scenes lie too far apart for one grid. Check them and their CRS."))
    # A hundredth of a cell beyond an edge is rounding.
    left, top = map(math.floor, pixels.min(axis=0) + 0.01)
    right, bottom = map(math.ceil, pixels.max(axis=0) - 0.01)
    return lead.clipped(Window(top, left, bottom - top, right - left))


def _within(grid: Grid, extent: Sequence[Any] | None) -> Grid:
    """The part of the grid in an extent, unless that is too large to be meant."""
    if extent:
        wanted = RasterSource(Composite.name, extent=extent[:4], extent_crs=extent[4] if len(extent) > 4 else None)
        grid = grid.clipped(window_of_extent(grid, wanted))
    if max(grid.rows, grid.cols) > _WIDEST:
        raise FieldwalkerError(
            tr("The scenes cover more than {:,.0f} km. Check them, or set EXTENT.").format(_WIDEST * _CELL / 1000)
        )
    return grid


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
