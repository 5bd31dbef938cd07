"""From a cloud of ground points to a DEM, block by block."""

import hashlib
import math
import os
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from affine import Affine
from pyproj import CRS

from fieldwalker.common.contents import DERIVED, HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import Countdown, log, progress, stage
from fieldwalker.core.geo.addresses import file_of, stamp_of
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.datasets import open_dataset
from fieldwalker.core.geo.extent import window_of_extent
from fieldwalker.core.geo.geotiff import write_two_geotiffs
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.hashing import checksum_of
from fieldwalker.core.geo.heights import unit_in_words
from fieldwalker.core.geo.journal import Journal, open_journal
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.points.cloud import GROUND, Cloud, WrongHeaderError
from fieldwalker.core.geo.points.store import box_round, grown
from fieldwalker.core.geo.points.triangulation import triangulated
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.parallel import in_threads

# A DEM and its density have the same value in the first tag. In the second, the DEM says where its density is.
_ORIGIN_TAG, _DENSITY_TAG = "FIELDWALKER_POINTS", "FIELDWALKER_DENSITY"
_USUAL_CELLS = np.array([0.25, 0.5, 1, 2, 5, 10, 20, 50])
# A gap is at least so many metres wide, and so many times the spacing of the points.
_LEAST_GAP, _GAP_IN_SPACINGS = 20.0, 8
_POINTS_IN_A_BLOCK, _WIDEST_BLOCK, _MOST_BLOCKS = 120_000, 2048, 5_000_000


@dataclass(frozen=True)
class Gridding:
    """How points become a DEM. Lengths are metres, and None is chosen from the points or their files.

    With `keeps_unit`, heights stay as they are and the DEM states no unit, so that whoever reads it decides.
    """

    cell_size: float | None = None
    max_gap: float | None = None
    classes: Collection[int] = GROUND
    crs: CRS | None = None
    height_unit: float | None = None
    extent: Sequence[Any] | None = None
    keeps_unit: bool = False

    def origin(self, files: Sequence[str]) -> str:
        """A text that changes with the files and the settings."""
        return hashlib.sha256(ascii([self, *map(stamp_of, files)]).encode()).hexdigest()[:16]


class Gridded(NamedTuple):
    """Figures of a finished DEM. `density` is in ground points per m² that has a height."""

    cell_size: float
    point_count: int
    density: float


class _Plan(NamedTuple):
    """The DEM's grid, the widest gap in map units, and the files that each block needs, row by row."""

    grid: Grid
    gap: float
    files_of: dict[Window, list[int]]

    @classmethod
    def of(cls, cloud: Cloud, density: float, settings: Gridding) -> Self:
        spacing = density**-0.5
        cell = settings.cell_size or float(_USUAL_CELLS[np.abs(np.log(_USUAL_CELLS / spacing)).argmin()])
        gap = settings.max_gap or max(_LEAST_GAP, round(_GAP_IN_SPACINGS * spacing))
        # Blocks are much wider than their margins, and line up with the GeoTIFF's.
        metres = max(spacing * _POINTS_IN_A_BLOCK**0.5, 4 * gap)
        side = min(2 ** max(round(math.log2(metres / cell)), 0), _WIDEST_BLOCK)
        grid = _grid_over(box_round(cloud.boxes), cloud.crs, cell / cloud.unit)
        if extent := settings.extent:
            wanted = RasterSource(tr("the points"), extent=extent[:4], extent_crs=[*extent, None][4])
            grid = grid.clipped(window_of_extent(grid, wanted))
        return cls(grid, gap / cloud.unit, _files_by_block(grown(cloud.boxes, gap / cloud.unit), grid, side))


def _grid_over(box: Array, crs: CRS | None, cell: float) -> Grid:
    (left, bottom), (right, top) = np.floor(box[:2] / cell + 1e-6), np.floor(box[2:] / cell + 1e-6) + 1
    return Grid(crs, Affine(cell, 0, left * cell, 0, -cell, top * cell), int(top - bottom), int(right - left))


def _files_by_block(boxes: Array, grid: Grid, side: int) -> dict[Window, list[int]]:
    reaches = {
        index: Window.around(*grid.map_to_cells(box.reshape(2, 2))).overlap(grid.window)
        for index, box in enumerate(boxes)
        if np.isfinite(box).all()
    }
    reaches = {index: reach for index, reach in reaches.items() if not reach.is_empty}
    if sum(reach.rows * reach.cols for reach in reaches.values()) > _MOST_BLOCKS * side**2:
        raise FieldwalkerError(tr("The DEM would have too many cells. Raise CELL_SIZE, or set EXTENT."))
    files_of = defaultdict(list)
    for index, reach in reaches.items():
        tops, lefts = (
            range(reach.top // side * side, reach.bottom, side),
            range(reach.left // side * side, reach.right, side),
        )
        for top, left in product(tops, lefts):
            files_of[Window(top, left, side, side).overlap(grid.window)].append(index)
    return dict(sorted(files_of.items()))


def write_dem(files: Sequence[str], settings: Gridding, output: AnyPath, density: AnyPath | None) -> Gridded:
    """Write the DEM and the density, whole or not at all, and say what they rest on."""
    with Outputs(list(map(file_of, files))) as outputs:
        name = ""
        # On Windows, no relative path leads to another drive.
        with suppress(ValueError):
            name = Path(os.path.relpath(density, Path(output).absolute().parent)).as_posix() if density else ""
        made = _write_drafts(files, settings, outputs.file(output), outputs.file(density), name)
    message = tr("{:,} ground points, or {:.2g} per m², make a DEM with cells of {:g} m.")
    log.info(message.format(made.point_count, made.density, made.cell_size))
    return made


def origin_of(path: Path) -> str | None:
    """`Gridding.origin` of the run that wrote a DEM or a density. None for any other file."""
    return _tags_of(path).get(_ORIGIN_TAG)


def density_of(dem: Path) -> Path | None:
    """The density that was written with a DEM, if it is still there."""
    tags = _tags_of(dem)
    if not tags.get(_DENSITY_TAG):
        return None
    path = dem.parent / tags[_DENSITY_TAG]
    return path if origin_of(path) == tags.get(_ORIGIN_TAG) else None


def _tags_of(path: Path) -> dict[str, str]:
    if path.suffix.lower() in (".tif", ".tiff"):
        with suppress(FieldwalkerError), open_dataset(str(path)) as dataset:
            return dict(dataset.tags())
    return {}


def _write_drafts(
    files: Sequence[str], settings: Gridding, dem: Path, density: Path | None, density_name: str
) -> Gridded:
    """Each file is unpacked once, and is kept beside `dem` only until the blocks round it are done."""
    with (
        open_journal("points", os.path.dirname(file_of(files[0]))) as journal,
        tempfile.TemporaryDirectory(dir=dem.parent) as folder,
    ):
        cloud = Cloud(
            files,
            Path(folder),
            classes=settings.classes,
            crs=settings.crs,
            height_unit=1.0 if settings.keeps_unit else settings.height_unit,
            journal=journal,
        )
        if not settings.keeps_unit:
            _log_units(cloud)
        labels = [BandLabel("Elevation", "" if settings.keeps_unit else "metres")], [BandLabel("Ground points", "1/m²")]
        origin = {_ORIGIN_TAG: settings.origin(files)}
        tags = origin | ({_DENSITY_TAG: density_name} if density else {}), origin

        def write(*, trusts_headers: bool) -> Gridded:
            share = min(0.8, 8 / len(files))
            with stage(0, share):
                plan = _Plan.of(cloud, cloud.measure(trusts_headers=trusts_headers), settings)
            with stage(share, 1):
                tally = _Tally(plan.grid)
                blocks = tally.with_density(_blocks(cloud, plan, journal))
                write_two_geotiffs((dem, density), plan.grid, blocks, labels, contents=(HEIGHTS, DERIVED), tags=tags)
            return Gridded(round(plan.grid.cell, 9), tally.points, tally.points / (tally.cells * plan.grid.cell**2))

        try:
            return write(trusts_headers=True)
        except WrongHeaderError:
            log.info(tr("A file's header gives a wrong extent, so all files are measured first."))
            return write(trusts_headers=False)


def _log_units(cloud: Cloud) -> None:
    if cloud.crs is None:
        log.warning(tr("The points have no CRS, so their coordinates are taken as metres."))
    for unit in sorted(set(cloud.height_units)):
        log.info(
            tr("The heights of some files ({:,}) are read as {}.").format(
                cloud.height_units.count(unit), unit_in_words(unit)
            )
        )


@dataclass
class _Tally:
    """Counts the points, and the cells with a height, as blocks pass."""

    grid: Grid
    points: int = 0
    cells: int = 0

    def with_density(self, blocks: Iterator[tuple[Window, Array, Array]]) -> Iterator[tuple[Window, Array, Array]]:
        area = np.float32(self.grid.cell**2)
        for window, heights, counts in blocks:
            has_height = np.isfinite(heights)
            self.points += int(counts.sum())
            self.cells += int(np.count_nonzero(has_height))
            if has_height.any() or counts.any():
                yield window, heights, np.where(has_height | (counts > 0), counts / area, np.nan)
        if not self.cells:
            raise FieldwalkerError(tr("The ground points are too few to give any cell a height. Raise MAX_GAP."))


def _blocks(cloud: Cloud, plan: _Plan, journal: Journal | None) -> Iterator[tuple[Window, Array, Array]]:
    """Each block's heights and counts. The files are unpacked, on all cores, while earlier blocks are triangulated."""
    grid, gap, files_of = plan
    last_use = {index: window for window, indices in files_of.items() for index in indices}
    keys = {window: window.moved(*grid.anchor) for window in files_of}
    checksums = {
        window: checksum_of([grid.cell, gap, *(cloud.stamps[index] for index in indices)])
        for window, indices in files_of.items()
    }
    left = {window for window in files_of if not journal or journal.checksum(keys[window]) != checksums[window]}
    if len(left) < len(files_of):
        log.info(tr("Continuing an earlier run, with {:,} of {:,} tiles left.").format(len(left), len(files_of)))

    def jobs() -> Iterator[tuple[Window, Array]]:
        for window, indices in files_of.items():
            if window in left:
                box = box_round(np.tile(grid.clipped(window).corners, 2))
                yield window, cloud.near(grown(box, gap), indices)
            for index in indices:
                if last_use[index] == window:
                    cloud.release(index)

    countdown = Countdown(len(left))
    with closing(in_threads(lambda job: triangulated(job[1], grid.clipped(job[0]), gap), jobs())) as results:
        for done, window in enumerate(files_of, start=1):
            if window in left or not journal:
                heights, counts = next(results)
                countdown.tick()
                if journal:
                    journal.note(keys[window], checksums[window], heights.tobytes() + counts.tobytes())
            else:
                kept, shape = journal.result(keys[window]), (window.rows, window.cols)
                heights = np.ndarray(shape, np.float32, kept).copy()
                counts = np.ndarray(shape, np.uint16, kept, heights.nbytes)
            yield window, heights, counts
            progress(done / len(files_of))
