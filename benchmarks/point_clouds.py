"""Point clouds.

Copies of four real LAZ tiles, beside PDAL 2.10's `filters.delaunay` and `filters.faceraster` on the same grid. In the
forest 5% of the points are ground. For open land, every other point is classed as ground, and the format is LAS 1.4.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import laspy
import numpy as np

from fieldwalker.benchmarks.harness import DATA, engine_peak_megabytes, print_table, read_heights, seconds
from fieldwalker.engine.pool import stop_engines
from fieldwalker.test.harness import run
from fieldwalker.test.pdal_peer import pdal_terrain

# The four real tiles make a strip about so many metres wide.
_STRIP = 195


def _copies(folder: Path, count: int, is_open_land: bool) -> list[Path]:
    """The real strip, laid side by side. As open land, every other point is ground, and the format is LAS 1.4's."""
    folder.mkdir()
    for path in sorted((DATA / "point-clouds").glob("bcts_*.laz")):
        cloud = laspy.read(path)
        if is_open_land:
            cloud = laspy.convert(cloud, point_format_id=6)
            cloud.header.global_encoding.wkt = True
            cloud.classification = np.arange(len(cloud)) % 2 + 1
        for number in range(count):
            cloud.write(folder / f"{number}_{path.name}")
            cloud.x = cloud.x + _STRIP
    return sorted(folder.iterdir())


def _unpack(files: list[Path]) -> int:
    """The number of points. They are unpacked on all cores, and only what a DEM needs where the format allows that."""
    needed = laspy.DecompressionSelection.base().decompress_z().decompress_classification().decompress_flags()
    return sum(len(laspy.read(path, decompression_selection=needed)) for path in files)


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    for name, count, is_open_land in (
        ("Forest", 2, False),
        ("Forest", 21, False),
        ("Open", 2, True),
        ("Open", 21, True),
    ):
        files = _copies(folder / f"{name} {count}", count, is_open_land)
        dem, theirs = folder / "dem.tif", folder / "pdal.tif"
        ours = partial(run, "terrainfrompoints", OUTPUT=dem, DENSITY=folder / "density.tif")
        stop_engines()
        ours(POINTS=[str(files[0])])
        repeats = 3 if count < 10 else 1
        own = seconds(partial(ours, FOLDER=files[0].parent), repeats)
        pdal, unpacking = (
            seconds(partial(pdal_terrain, files, dem, theirs), repeats),
            seconds(partial(_unpack, files), repeats),
        )
        apart = np.abs(read_heights(dem)[0] - read_heights(theirs)[0])
        points = _unpack(files[:4]) * count
        agreeing = f"{np.sum(apart <= 0.01) / np.isfinite(apart).sum():.4%}"
        yield (
            f"{name}, {points / 1e6:.0f} million points",
            own,
            pdal,
            f"{pdal / own:.1f}",
            unpacking,
            engine_peak_megabytes(),
            agreeing,
        )


def main(folder: Path) -> None:
    """The engine is warm. In the forest 5% of the points are ground, and in the open half."""
    header = ("", "Fieldwalker, s", "PDAL, s", "Times faster", "Unpacking alone, s", "Peak, MB", "Cells within 1 cm")
    print_table(header, _rows(folder))
