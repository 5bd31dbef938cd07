"""What all benchmarks need: QGIS with the plugin, real terrain of any size, a clock and a table."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil
from affine import Affine
from qgis.core import QgsApplication

from fieldwalker import classFactory
from fieldwalker.common.contents import HEIGHTS
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Grid, Window

DATA = Path(os.environ.get("FIELDWALKER_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")


def own_copy(name: str, folder: Path) -> Path:
    """A copy of a folder of DATA. QGIS stores statistics in and beside the rasters that it opens."""
    return Path(shutil.copytree(DATA / name, folder / name, copy_function=shutil.copyfile))


@contextmanager
def running_qgis() -> Iterator[None]:
    """A QGIS without windows, with the plugin loaded."""
    application = QgsApplication([], False)
    application.initQgis()
    plugin = classFactory(None)
    plugin.initProcessing()
    try:
        yield
    finally:
        plugin.unload()


def run(algorithm: str, **values: Any) -> dict[str, Any]:
    """`processing.run`, as from the console."""
    import processing

    return dict(processing.run(f"fieldwalker:{algorithm}", plain(values)))


def plain(values: dict[str, Any]) -> dict[str, Any]:
    """QGIS takes paths as text only."""
    return {name: str(value) if isinstance(value, Path) else value for name, value in values.items()}


def system_environment() -> dict[str, str]:
    """The variables for a peer from the system's packages, which has its own GDAL and Python."""
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("GDAL_", "PROJ_D", "PYTHON"))}
    return variables | {
        "PATH": os.pathsep.join(part for part in variables["PATH"].split(os.pathsep) if ".conda" not in part)
    }


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def engine_processes() -> list[int]:
    """The ids of this process's engines."""
    processes = (each.info for each in psutil.process_iter(["pid", "ppid", "cmdline"]))
    return [each["pid"] for each in processes if each["ppid"] == os.getpid() and "worker.py" in str(each["cmdline"])]


def engine_peak_megabytes() -> int:
    """The most memory that the one running engine has held. Linux only."""
    (engine,) = engine_processes()
    return int(Path(f"/proc/{engine}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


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
