"""What all benchmarks need besides the tests' harness: real terrain of any size, a clock and a table."""

import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median

import numpy as np
import rasterio
from affine import Affine
from rasterio.fill import fillnodata

from fieldwalker.common.contents import HEIGHTS
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.test.data_folder import DATA as DATA
from fieldwalker.test.harness import engine_processes


def own_copy(name: str, folder: Path) -> Path:
    """A copy of a folder of DATA. QGIS stores statistics in and beside the rasters that it opens."""
    return Path(shutil.copytree(DATA / name, folder / name, copy_function=shutil.copyfile))


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def engine_peak_megabytes() -> int:
    """The most memory that the one running engine has held. Linux only."""
    (engine,) = engine_processes()
    return int(Path(f"/proc/{engine}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def read_heights(path: Path) -> tuple[Array, Grid]:
    """A whole DEM in metres, and its grid."""
    with open_dem(path) as dem:
        return dem.read(dem.grid.window), dem.grid


def write_heights(path: Path, heights: Array, grid: Grid) -> Path:
    """Write a DEM."""
    write_geotiff(path, grid, [(grid.window, heights.astype(np.float32))], content=HEIGHTS)
    return path


def lowland(path: Path, rows: int, cols: int, cell: float = 1) -> Path:
    """Write up to 4,000 by 3,000 cells of real terrain, tiled and with LZW, which every peer can read."""
    with open_dem(DATA / "terrain-lowland" / "lowland_2_1m.tif") as dem:
        window = Window(dem.grid.rows - rows, 500, rows, cols)
        heights, (west, north) = dem.read(window), dem.grid.clipped(window).corners[0]
    profile = {"crs": dem.crs, "transform": Affine(cell, 0, west, 0, -cell, north), "dtype": "float32", "nodata": -9999}
    # RVT's functions each treat voids in their own way, so the few are filled.
    with rasterio.open(path, "w", "GTiff", cols, rows, 1, tiled=True, compress="lzw", **profile) as dataset:
        dataset.write(fillnodata(heights, np.isfinite(heights), max_search_distance=500), 1)
    return path


def mirrored_terrain(path: Path, name: str, side: int, cell: float) -> Path:
    """Write a DEM of `side` cells square by mirroring a real one, so that it has no cliffs at the joins."""
    with open_dem(DATA / name) as fine:
        dem = fine.coarsened(cell)
        heights = dem.read(dem.grid.window)[1:-1, 1:-1]
    grid = Grid(dem.crs, Affine(cell, 0, dem.grid.transform.c, 0, -cell, dem.grid.transform.f), side, side)
    rows, cols = (np.pad(np.arange(length), (0, side), mode="reflect") for length in heights.shape)

    def block(window: Window) -> tuple[Window, Array]:
        return window, heights[np.ix_(rows[window.top : window.bottom], cols[window.left : window.right])]

    write_geotiff(path, grid, map(block, grid.window.split(2048)), content=HEIGHTS)
    return path


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, each row as soon as it is measured."""
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)
    print()
