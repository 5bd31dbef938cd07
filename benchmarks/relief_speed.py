"""Speed of the relief visualisations, file to file."""

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import rasterio.shutil

from fieldwalker.benchmarks.harness import mirrored_terrain, print_table, seconds
from fieldwalker.engine.pool import stop_engines
from fieldwalker.test.harness import run
from fieldwalker.test.rvt_peer import VISUALISATIONS, file_to_file

_LIKE_OURS = ("TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "NUM_THREADS=ALL_CPUS")


def _lzw_terrain(folder: Path, side: int) -> Path:
    source = mirrored_terrain(folder / "source.tif", "terrain-open/quebec_forest_1m.tif", side, 1)
    rasterio.shutil.copy(source, folder / f"dem_{side}.tif", compress="lzw", tiled=True)
    return folder / f"dem_{side}.tif"


def _against_rvt(small: Path, large: Path, output: Path) -> Iterator[tuple[object, ...]]:
    for name in VISUALISATIONS:
        run(name, INPUT=small, OUTPUT=output)
        stop_engines()
        row: list[object] = [name, seconds(partial(run, name, INPUT=large, OUTPUT=output), 1)]
        for dem in (large, small):
            ours = seconds(partial(run, name, INPUT=dem, OUTPUT=output), 5)
            theirs = seconds(partial(file_to_file, name, dem, output.with_name("rvt.tif")), 1 if dem is large else 3)
            row += [ours, theirs, f"{theirs / ours:.1f}"]
        yield tuple(row)


def _against_gdal(dem: Path, output: Path) -> Iterator[tuple[object, ...]]:
    # GDAL's hillshade is always 8-bit.
    for name, eight_bit in (("hillshade", True), ("slope", False)):
        command = [
            "gdaldem",
            name,
            "-q",
            "-alg",
            "ZevenbergenThorne",
            "-compute_edges",
            str(dem),
            str(output.with_name("gdal.tif")),
        ]
        options = [part for option in (*_LIKE_OURS, f"PREDICTOR={2 if eight_bit else 3}") for part in ("-co", option)]
        ours = seconds(partial(run, name, INPUT=dem, EIGHT_BIT=eight_bit, OUTPUT=output), 5)
        yield name, ours, *(seconds(partial(subprocess.run, command + extra, check=True), 5) for extra in (options, []))


def main(folder: Path) -> None:
    """Through `processing.run`, from an LZW GeoTIFF of real 1 m terrain."""
    small, large, output = _lzw_terrain(folder, 1000), _lzw_terrain(folder, 4000), folder / "ours.tif"
    sizes = [f"{column} {side}²" for side in ("4,000", "1,000") for column in ("Ours, s,", "RVT, s,", "Times faster,")]
    print_table(("Visualisation", "Cold engine, s", *sizes), _against_rvt(small, large, output))
    print_table(
        ("4,000²", "Ours, s", "gdaldem, compressed alike, s", "gdaldem, uncompressed, s"), _against_gdal(large, output)
    )
